#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

struct ModuleOptions {
  std::optional<Version> version;  ///< by default the lowest that the module needs
  std::optional<Target> target;    ///< by default the lowest that the module needs, from sm_50
  int address_size = 64;
};

/// An array to declare. Its name is a hint: it is made a valid and unique PTX name.
struct ArrayDeclaration {
  std::string_view name;
  Space space = Space::shared;  ///< shared or local
  Type type = Type::b8;
  std::uint64_t count = 1;
  std::uint32_t alignment = 0;  ///< 0 for that of the type
};

/// What `%0`, `%1` and so on stand for in `KernelBuilder::emit_text`.
struct TextOperand {
  Register reg;
  bool is_writable = false;
};

namespace detail {
struct ModuleDraft;
struct KernelDraft;
}  // namespace detail

/// Adds to one kernel of a `Builder`. Each instruction is checked as it is added, and a mistake
/// throws `InputError` with the caller's line. Copies add to the same kernel.
class KernelBuilder {
 public:
  /// Declares the next parameter. `name` must be an identifier.
  Symbol parameter(std::string_view name, Type type, CallSite site = CallSite::here());
  /// Declares the next parameter as a struct of `size` bytes.
  Symbol parameter(std::string_view name, std::uint32_t size, std::uint32_t alignment,
                   CallSite site = CallSite::here());
  void set_bounds(const LaunchBounds& bounds);

  /// A new register.
  Register make_register(Type type);
  Symbol array(const ArrayDeclaration& options, CallSite site = CallSite::here());
  /// The shared memory whose size the launch gives, at the largest alignment asked for.
  Symbol dynamic_shared(std::uint32_t alignment = 16);
  /// Declares a variable of the module, in global or constant memory, unless it has the same one.
  Symbol module_variable(const Variable& variable, CallSite site = CallSite::here());

  /// A new label, to be placed exactly once. The name is a hint.
  Label make_label(std::string_view name = "label");
  void place(Label label, CallSite site = CallSite::here());

  /// Adds an instruction: `emit("fma.rn.f32", {d, a, b, Immediate(1.0f)})`.
  void emit(std::string_view form, std::vector<Operand> operands = {},
            CallSite site = CallSite::here());
  void emit_if(Guard guard, std::string_view form, std::vector<Operand> operands = {},
               CallSite site = CallSite::here());
  /// Parses statements and adds them: `emit_text("add.s32 %0, %0, 1;", ...)`. Their labels and the
  /// registers that they declare are their own.
  void emit_text(std::string_view text, std::span<const TextOperand> operands = {},
                 CallSite site = CallSite::here());
  /// Calls a function that the device has, such as `vprintf`, and declares it.
  void call_external(std::string_view name, std::span<const Register> arguments,
                     std::optional<Register> result = {}, CallSite site = CallSite::here());
  void branch(Label label, CallSite site = CallSite::here());
  void branch_if(Guard guard, Label label, CallSite site = CallSite::here());

  /// Any text; line breaks and other bytes cannot end the comment.
  void comment(std::string_view text);
  /// The line that the following instructions carry as `.loc`; line 0 for none.
  void set_source_line(std::string_view file, int line);

 private:
  friend class Builder;
  KernelBuilder(std::shared_ptr<detail::ModuleDraft> module, detail::KernelDraft* kernel);
  void add(std::optional<Guard> guard, std::string_view spelling, std::vector<Operand> operands,
           CallSite site);

  std::shared_ptr<detail::ModuleDraft> module_;
  detail::KernelDraft* kernel_;
};

/// Makes a module instruction by instruction.
class Builder {
 public:
  explicit Builder(const ModuleOptions& options = {});

  /// Starts a kernel. `name` must be an identifier that the module does not have yet.
  KernelBuilder kernel(std::string_view name, CallSite site = CallSite::here());

  /// Copies in the kernels, functions and variables of another module. A variable that both
  /// declare alike, and not as internal, becomes one.
  void add(const Module& other, CallSite site = CallSite::here());

  /// The verified module as it stands. A kernel that does not end in `ret` gets one.
  [[nodiscard]] Module finish(CallSite site = CallSite::here()) const;

 private:
  std::shared_ptr<detail::ModuleDraft> draft_;
};

}  // namespace heddle::ptx
