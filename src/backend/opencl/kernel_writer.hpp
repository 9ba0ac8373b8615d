#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "backend/opencl/expression.hpp"
#include "backend/opencl/origins.hpp"
#include "backend/opencl/simplify.hpp"
#include "backend/opencl/translate.hpp"

namespace heddle::opencl {

/// The text of one kernel. A parameter or a variable is declared when it is first asked for.
///
/// A register that surely points into one buffer holds its *offset* there. Each such register is
/// turned back into an address where it is read as a number, so no result depends on that choice.
class KernelWriter {
 public:
  KernelWriter(const host::Code& code, const Abilities& abilities, Origins origins, Frame frame,
               bool is_flat);

  [[nodiscard]] const host::Code& code() const { return prelude_.code(); }
  [[nodiscard]] Prelude& prelude() { return prelude_; }
  [[nodiscard]] const Origins& origins() const { return origins_; }
  [[nodiscard]] Frame frame() const { return frame_; }
  /// Whether a block is one row of sub-groups, which are its warps.
  [[nodiscard]] bool is_flat() const { return is_flat_; }

  void line(std::string_view text);
  void open(std::string_view head);
  void otherwise(std::string_view condition = {});
  void close();
  /// A line for the start of the kernel, unless it is there. Gives `name`.
  std::string declare(std::string name, std::string_view text);
  [[nodiscard]] bool has_declared(const std::string& name) const {
    return declared_.contains(name);
  }

  [[nodiscard]] Operand operand(host::Source source);
  [[nodiscard]] std::vector<Operand> operands(std::span<const host::Source> sources);
  void assign(host::Register reg, std::string_view value);
  /// The root from whose buffer's start the source is kept as an offset, if it is.
  [[nodiscard]] std::optional<std::uint32_t> offset_root(host::Source source) const;
  /// The variable itself: an offset, or else the value.
  [[nodiscard]] std::string variable(host::Register reg);

  /// See strides.hpp.
  [[nodiscard]] std::int32_t stride(host::Source source) const {
    return source.is_register ? strides_[source.reg()] : 0;
  }
  [[nodiscard]] std::string base(host::Register reg);

  /// Of any kind but `value` and `buffer`.
  [[nodiscard]] std::string argument(Argument::Kind kind);
  [[nodiscard]] std::string argument_value(std::uint32_t offset, std::uint32_t bytes);
  // Of a root that is no window.
  [[nodiscard]] std::string buffer(std::uint32_t root);
  [[nodiscard]] std::string start(std::uint32_t root);
  /// A `uchar*`.
  [[nodiscard]] std::string private_frame();
  /// The linear index in the block.
  [[nodiscard]] std::string thread();
  [[nodiscard]] std::string thread_count();
  [[nodiscard]] std::string shared_bytes();
  void report(const host::Step& step, Fault fault);
  /// `step` is an expression for its index.
  void report(std::string_view step, Fault fault);
  /// The arguments with which each call for the report begins.
  [[nodiscard]] std::string reporter(const host::Step& step);
  /// A type that may be in memory under any other. `count` is a vector's length, or 1.
  [[nodiscard]] std::string memory_type(int bits, std::size_t count);

  [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }
  /// Registers that may be read before they are written start as 0.
  [[nodiscard]] std::string finish(std::span<const host::Register> unwritten) const;

 private:
  std::string reporter(std::string_view step);
  std::string add_argument(Argument argument, std::string_view type, std::string name);

  Prelude prelude_;
  Origins origins_;
  Frame frame_;
  bool is_flat_;
  std::vector<std::int32_t> strides_;
  bool takes_values_in_block_ = false;
  std::vector<Argument> arguments_;
  std::vector<std::string> parameters_;
  std::set<std::string> declared_;
  std::set<host::Register> registers_;
  std::string declarations_;
  std::string body_;
  std::size_t depth_ = 1;
};

}  // namespace heddle::opencl
