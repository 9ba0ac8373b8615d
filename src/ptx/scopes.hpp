#pragma once

#include <functional>
#include <vector>

#include "ptx/lexer.hpp"
#include "ptx/name_table.hpp"

namespace heddle::ptx {

/// Makes names that differ from all in a module's text, and from one another.
class FreshNames {
 public:
  explicit FreshNames(std::string_view text) : text_(text) {}

  /// `name$N_`, for an N that the text does not have in such a place.
  [[nodiscard]] std::string like(std::string_view name);

 private:
  std::string_view text_;
  std::vector<std::uint64_t> written_;  // the text's own N that are still ahead, the least last
  std::uint64_t last_ = 0;
};

/// The names of the function being parsed. What a nested scope declares is given a name of its own,
/// so that the function has one flat scope.
class Scopes {
 public:
  Scopes(const Lexer& lexer, FreshNames& fresh, Function& function)
      : lexer_(lexer), fresh_(fresh), function_(function) {}

  [[nodiscard]] bool empty() const { return scopes_.empty(); }
  void open(Position position);
  void close();

  /// Gives the flat name of a variable, or of a list of targets.
  [[nodiscard]] std::string declare_symbol(std::string_view name, Position position);
  /// `name` must outlive this, here and below.
  void declare_registers(std::string_view name, Position position, Type type,
                         std::optional<std::uint32_t> count);
  void declare_vector(std::string_view name, Position position, Type type, std::uint32_t length);
  [[nodiscard]] Label declare_label(const Token& name);

  /// That of the innermost scope, if it has been declared by now.
  [[nodiscard]] std::optional<Label> find_label(std::string_view name) const;
  /// Calls `set` once the label is known, which is when a scope that has it closes.
  void use_label(std::string name, Position position, std::function<void(Label)> set);
  /// A name that no scope has is a parameter or belongs to the module; the verifier checks those.
  [[nodiscard]] Element resolve(std::string_view name) const;
  /// The elements of a vector register.
  [[nodiscard]] std::optional<Group> find_vector(std::string_view name) const;

 private:
  struct LabelUse {
    std::string name;
    Position position;
    std::function<void(Label)> set;
  };

  /// From a name as written to an index into the function.
  using Indices = NameTable<std::uint32_t>;

  struct Scope {
    Indices registers;
    Indices register_ranges;
    Indices vectors;
    Indices labels;
    NameTable<std::string, std::string> symbols;
    std::vector<LabelUse> label_uses;
  };

  /// `name`, or a fresh one if it is taken or belongs to a nested scope.
  std::string flat_name(std::string_view name, bool is_taken);
  /// Whether two kinds of thing have the name, in the outermost scope.
  [[nodiscard]] bool is_shared(std::string_view name) const;
  void define(Indices& indices, std::string_view name, std::size_t index, Position position) const;
  [[nodiscard]] std::optional<Register> find_register(const Scope& scope,
                                                      std::string_view name) const;

  const Lexer& lexer_;
  FreshNames& fresh_;
  Function& function_;
  std::vector<Scope> scopes_;
  bool has_vectors_ = false;
};

}  // namespace heddle::ptx
