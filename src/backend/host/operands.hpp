#pragma once

#include "backend/host/placement.hpp"
#include "ptx/table.hpp"

namespace heddle::host {

/// What the names of one copy of a function stand for.
class Bindings {
 public:
  virtual ~Bindings() = default;
  /// A `.b128` register has two halves.
  virtual Register register_for(ptx::Register reg, int half) = 0;
  virtual Placement placement_of(const std::string& name) = 0;
  /// The predicate that stands for the carry flag.
  virtual Register carry() = 0;
  [[nodiscard]] virtual bool is_kernel() const = 0;
};

/// Reads and writes the operands of one instruction.
class Operands {
 public:
  /// Where a result goes; nowhere, for `_`.
  struct Target {
    std::optional<Register> reg;
    ptx::Type type;
  };

  Operands(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out);

  [[nodiscard]] const ptx::Operand& operator[](std::size_t index) const { return operands_[index]; }
  [[nodiscard]] std::size_t size() const { return operands_.size(); }
  /// None for a global variable.
  [[nodiscard]] std::optional<Window> window_of(const ptx::Symbol& symbol) {
    return bindings_.placement_of(symbol.name).window;
  }
  /// The one that is in brackets.
  [[nodiscard]] const ptx::Address& address() const;

  /// One value, of at most 64 bits.
  [[nodiscard]] Source read(const ptx::Operand& operand, ptx::Type type);
  /// The values of one operand.
  [[nodiscard]] std::vector<Source> input(std::size_t index);
  /// Every value that the instruction reads, apart from an address and a cache policy.
  [[nodiscard]] std::vector<Source> inputs();
  [[nodiscard]] std::vector<Target> targets();
  void write(const Target& target, Source value);
  void write_results(const std::vector<Source>& values);

  /// Adds the instruction's own step, and has its results go to the targets.
  void finish(Action action, std::vector<Source> sources, std::optional<Window> window = {},
              std::int64_t offset = 0);

 private:
  /// Of each member of a group, or of the one operand.
  [[nodiscard]] ptx::Type element_type(std::size_t index) const;

  const ptx::Form& form_;
  const std::vector<ptx::Operand>& operands_;
  std::vector<const ptx::Role*> roles_;
  Bindings& bindings_;
  StepWriter& out_;
};

}  // namespace heddle::host
