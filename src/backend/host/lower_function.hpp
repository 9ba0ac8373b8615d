#pragma once

#include <unordered_map>

#include "backend/host/call_graph.hpp"
#include "backend/host/operands.hpp"
#include "backend/host/stack.hpp"

namespace heddle::host {

/// What all the functions of a kernel share while it is lowered.
struct KernelState {
  const LinkedModule& module;
  CallGraph calls;
  StepWriter out;
  Stack stack{out};
  Register carry = out.make_register(1);
  std::unordered_map<const ptx::Variable*, std::uint64_t> shared_offsets;
  std::uint64_t shared_bytes = 0;
  std::uint32_t dynamic_alignment = 1;
  std::uint32_t local_alignment = 4;
  std::uint32_t parameters = 0;
  std::vector<Extent> extents;
  std::array<std::uint32_t, window_count> slots{};

  /// The variable's offset in its window, given the one that it has when packed densely.
  std::uint64_t set_apart(const ptx::Variable& variable, Window window, std::uint64_t offset);
  /// Fails if the function could not be read.
  void require_readable(const ptx::Function& function) const;
};

/// The local variables of a kernel or a routine, and of all that is inlined into it.
struct Frame {
  const ptx::Function& owner;
  std::optional<Register> start;  ///< on the stack, for a routine
  std::uint64_t bytes = 0;
  std::uint32_t alignment = 8;
};

/// Lowers one copy of a function. Its local variables, and the parameters of the calls that it
/// makes, lie in `frame` from `frame_end` on.
class FunctionLowering final : Bindings {
 public:
  using Placements = std::unordered_map<std::string_view, Placement>;

  /// `given` has the parameters and results that already have a place.
  FunctionLowering(KernelState& kernel, const ptx::Function& function, Placements given,
                   Frame& frame, std::uint64_t frame_end);

  /// Of the others, piece by piece.
  void receive(const ptx::Variable& parameter, const std::vector<Source>& pieces);
  void run();
  [[nodiscard]] std::vector<Source> result(const ptx::Variable& formal);

 private:
  // lower_function.cpp
  Register register_for(ptx::Register reg, int half) override;
  Placement placement_of(const std::string& name) override;
  Register carry() override { return kernel_.carry; }
  [[nodiscard]] bool is_kernel() const override { return function_.is_kernel; }
  Placement place_shared(const ptx::Variable& variable);
  [[nodiscard]] ptx::Element element_for(const ptx::Variable& formal) const;
  void lower(const ptx::Instruction& instruction);
  void lower_indexed_branch(const ptx::Instruction& instruction);
  void lower_stack_instruction(const ptx::Instruction& instruction);

  // lower_call.cpp
  std::vector<Source> read_pieces(const ptx::Element& actual, const ptx::Variable& formal);
  void write_pieces(const ptx::Element& actual, const ptx::Variable& formal,
                    const std::vector<Source>& pieces);
  void lower_call(const ptx::Instruction& call);
  void call_function(const ptx::Instruction& call, const ptx::Function& callee);
  void call_inline(const ptx::CallParts& call, const ptx::Function& callee);
  void call_routine(const ptx::Instruction& call, const ptx::Function& callee);
  void call_library(const ptx::CallParts& call, const ptx::Function& callee);

  KernelState& kernel_;
  StepWriter& out_;
  const ptx::Function& function_;
  Placements placements_;
  Frame& frame_;
  std::uint64_t frame_end_;
  ptx::SourceLine caller_ = out_.source();
  std::unordered_map<std::uint64_t, Register> registers_;
  std::vector<std::pair<std::uint32_t, std::size_t>> branches_;  // a step, and its label
};

/// Writes the one copy of a routine.
void lower_routine(KernelState& kernel, Routine& routine);

}  // namespace heddle::host
