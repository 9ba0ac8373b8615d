#pragma once

#include "backend/cpu/access.hpp"
#include "backend/cpu/confine.hpp"

namespace heddle::cpu {

/// What every way of emitting one access starts from.
class AccessParts {
 public:
  AccessParts(Emission& out, const Operation& operation)
      : out_(out),
        ir_(out.ir),
        values_(out.values),
        gang_(out.plan.gang),
        operation_(operation),
        step_(*operation.step),
        confinement_(out, operation),
        address_(values_.shape(operation.sources[0])),
        type_(IrType::of(step_.element_type())),
        size_(type_.bits / 8),
        count_(Elements::of(operation).count) {}

 protected:
  [[nodiscard]] Cell cell(const Ir& pointer, std::int64_t offset, IrType type) {
    return {ir_.offset(pointer, offset), type, confinement_.memory()};
  }
  [[nodiscard]] ValueId stored(int element) const { return operation_.sources[element + 1]; }
  [[nodiscard]] std::int64_t spread() const { return address_.stride * (gang_.run_length - 1); }
  [[nodiscard]] Ir active_in(int run) {
    return ir_.binary("and", values_.active(), gang_.lanes_of_run(run));
  }

  /// A run whose lanes are all off may hold any address, unless `all_on` or it shares its base.
  Ir pointer_of_run(int run, bool all_on) {
    std::optional<Ir> is_used;
    if (!all_on && address_.per_run) is_used = ir_.compare("ne", active_in(run), 0);
    return confinement_.pointer(
        values_.base(operation_.sources[0], run, confinement_.address_type()), spread(), is_used);
  }

  std::vector<Ir> stored_vectors() {
    std::vector<Ir> vectors(count_);
    for (int i = 0; i < count_; ++i) vectors[i] = values_.vector(stored(i), type_);
    return vectors;
  }

  Emission& out_;
  IrWriter& ir_;
  GangValues& values_;
  const Gang& gang_;
  const Operation& operation_;
  const host::Step& step_;
  Confinement confinement_;
  LaneShape address_;
  IrType type_;
  int size_;
  int count_;
};

/// For a store whose lanes' elements follow one another. `slowly` serves where `is_regular` is
/// false, and the sets of lanes that cannot be masked.
void emit_dense_store(Emission& out, const Operation& operation, const Ir& is_regular,
                      const IrWriter::Body& slowly);

}  // namespace heddle::cpu
