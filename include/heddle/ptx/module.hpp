#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "heddle/dim3.hpp"
#include "heddle/ptx/form.hpp"
#include "heddle/ptx/operand.hpp"

namespace heddle::ptx {

/// Where something stood in the PTX text. Modules that differ only in this are equal.
struct Position {
  int line = 0;
  int column = 0;
  bool operator==(const Position& /*other*/) const { return true; }
};

/// What `.loc` says: a line in one of `Module::files`. Line 0 is unknown.
struct SourceLine {
  int file = 0;
  int line = 0;
  int column = 0;
  bool operator==(const SourceLine&) const = default;
};

/// `@p` or `@!p`.
struct Guard {
  Register predicate;
  bool negated = false;
  bool operator==(const Guard&) const = default;
};

struct Instruction {
  Form form;
  std::vector<Operand> operands;
  std::optional<Guard> guard;
  SourceLine source;
  Position position;
  bool operator==(const Instruction&) const = default;
};

/// The place of a label.
struct LabelMark {
  Label label;
  bool operator==(const LabelMark&) const = default;
};

/// One line of printable ASCII, without the slashes.
struct Comment {
  std::string text;
  bool operator==(const Comment&) const = default;
};

struct Pragma {
  std::string text;
  bool operator==(const Pragma&) const = default;
};

using Statement = std::variant<Instruction, LabelMark, Comment, Pragma>;

/// `.reg .type name<count>`; with no count, the one register `name`.
struct RegisterDeclaration {
  std::string name;
  Type type = Type::b32;
  std::optional<std::uint32_t> count;
  bool operator==(const RegisterDeclaration&) const = default;
};

enum class Linkage : std::uint8_t { internal, visible, external, weak };

/// The address of a variable, in an initialiser.
struct InitialAddress {
  Symbol symbol;
  bool generic = false;
  std::optional<std::uint8_t> byte;  ///< which one byte of it, as in `0xFF00(name)`
  bool operator==(const InitialAddress&) const = default;
};

/// A variable or a parameter. Vectors and arrays of any rank are kept as flat arrays.
struct Variable {
  std::string name;
  Space space = Space::global;
  Type type = Type::b8;
  std::optional<std::uint64_t> count;  ///< none for a scalar; 0 for `name[]`
  std::uint32_t alignment = 0;         ///< 0 for that of the type
  Linkage linkage = Linkage::internal;
  bool is_pointer = false;  ///< a kernel parameter marked `.ptr`
  bool is_managed = false;  ///< a global variable that the host can reach too
  std::vector<std::variant<Immediate, InitialAddress>> initial_values;
  Position position;

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::uint32_t effective_alignment() const;
  bool operator==(const Variable&) const = default;
};

struct LaunchBounds {
  std::optional<Dim3> max_threads;          ///< `.maxntid`: bounds the product
  std::optional<Dim3> required_threads;     ///< `.reqntid`: the exact shape
  std::optional<std::uint32_t> min_blocks;  ///< `.minnctapersm`
  std::optional<std::uint32_t> max_registers;
  std::optional<Dim3> required_cluster;  ///< `.reqnctapercluster`: the blocks of a cluster
  bool needs_cluster = false;            ///< `.explicitcluster`: it or the launch gives them
  bool operator==(const LaunchBounds&) const = default;
};

/// `.branchtargets`, which a `brx.idx` names.
struct BranchTargets {
  std::string name;
  std::vector<Label> labels;
  bool operator==(const BranchTargets&) const = default;
};

/// `.calltargets` or, with no functions, `.callprototype`: what a call through a pointer names.
struct CallTargets {
  std::string name;
  std::vector<std::string> functions;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  bool operator==(const CallTargets&) const = default;
};

/// A kernel or a device function. Nested scopes are flattened, so every name in it is unique.
struct Function {
  std::string name;
  bool is_kernel = true;
  bool has_body = true;
  Linkage linkage = Linkage::visible;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  LaunchBounds bounds;
  /// With a body, it starts with one for each result and parameter in `Space::reg`.
  std::vector<RegisterDeclaration> registers;
  std::vector<Variable> variables;
  std::vector<std::string> labels;
  std::vector<BranchTargets> branch_targets;
  std::vector<CallTargets> call_targets;
  std::vector<Statement> body;
  std::string alias_of;  ///< by `.alias`, for a function without a body
  Position position;

  [[nodiscard]] Type type_of(Register reg) const { return registers.at(reg.declaration).type; }
  [[nodiscard]] std::string name_of(Register reg) const;
  bool operator==(const Function&) const = default;
};

struct Module {
  Version version;
  Target target;
  int address_size = 64;
  std::map<int, std::string> files;  ///< `.file`, by number
  std::vector<Variable> variables;
  std::vector<Function> functions;
  Position position;  ///< of `.target`

  /// The function of that name, or null.
  [[nodiscard]] const Function* find(std::string_view name) const;
  bool operator==(const Module&) const = default;
};

/// Reads and verifies PTX. `file` is the name that errors give. Throws `InputError`.
[[nodiscard]] Module parse(std::string_view text, std::string_view file = "<ptx>");

/// The module's text, which `parse` reads back as an equal module.
[[nodiscard]] std::string print(const Module& module);

/// Checks names, operands, types, and what the version and target allow. Throws `InputError`.
void verify(const Module& module, std::string_view file = "<ptx>");

}  // namespace heddle::ptx
