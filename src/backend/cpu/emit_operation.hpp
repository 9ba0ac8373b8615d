#pragma once

#include <cstddef>

#include "backend/cpu/emit_matrix.hpp"
#include "backend/cpu/gang_values.hpp"
#include "backend/cpu/note.hpp"
#include "backend/cpu/segment_abi.hpp"

namespace heddle::cpu {

/// What the emitters of one segment's operations share.
struct Emission {
  IrWriter& ir;
  const Plan& plan;
  GangValues& values;
  Ir gang_index;
  std::vector<Note>* notes;  ///< or null

  /// The field of `host::BlockContext` at that offset.
  Ir context(std::size_t offset, IrType type);
  /// The function of `Services` at that offset, which is given the services before `operands`.
  Ir call_service(std::size_t offset, std::optional<IrType> result, std::vector<Ir> operands);
  [[nodiscard]] std::size_t number_of(const host::Step& step) const {
    return &step - plan.graph.code->steps.data();
  }
  [[nodiscard]] Ir index_of(const host::Step& step) const;
  /// Ends the segment.
  void fail(const host::Step& step, Verdict verdict);
  /// Records for `explain` what a step usually runs as. A rare fall-back is not noted.
  void note(const host::Step& step, SlowKind kind, std::int64_t stride = 0) const;

  // The segment function's parameters.
  Ir context_pointer{IrType::pointer(), "%context"};
  Ir arguments{IrType::pointer(), "%arguments"};
  Ir services{IrType::pointer(), "%services"};

  WidenedFactors factors{};
  std::optional<Ir> block_x{};  ///< where the plan goes by rows
};

void emit_operation(Emission& out, const Operation& operation);

void emit_compute(Emission& out, const Operation& operation);
void emit_query(Emission& out, const Operation& operation);
/// A load, a store or an atomic.
void emit_access(Emission& out, const Operation& operation);
void emit_patterned_access(Emission& out, const Operation& operation, const Pattern& pattern);
void emit_prefetch(Emission& out, const Operation& operation);
/// For a contiguous access: asks for what the next gangs or blocks will want, if that can be told.
void emit_fetch_ahead(Emission& out, const Operation& operation);
/// One lane's atomic, on its `operands` of the element type. Gives what was in memory.
std::vector<Ir> emit_update(Emission& out, const host::Step& step, const Cell& place,
                            const std::vector<Ir>& operands);
void emit_call(Emission& out, const Operation& operation);
/// For lanes that have all come to the step together.
void emit_warp(Emission& out, const Operation& operation);
/// A matrix step, or an asynchronous one.
void emit_call_out(Emission& out, const Operation& operation);

}  // namespace heddle::cpu
