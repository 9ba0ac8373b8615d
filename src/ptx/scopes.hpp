#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// The names of the function being parsed. What a nested scope declares is given a name of its own,
/// so that the function has one flat scope.
class Scopes {
 public:
  Scopes(const Lexer& lexer, Function& function) : lexer_(lexer), function_(function) {}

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
  using Indices = std::unordered_map<std::string_view, std::uint32_t>;

  struct Scope {
    Indices registers;
    Indices register_ranges;
    Indices vectors;
    Indices labels;
    std::unordered_map<std::string, std::string> symbols;
    std::vector<LabelUse> label_uses;
  };

  /// `name`, changed if it is taken or belongs to a nested scope.
  std::string flat_name(std::string_view name, std::string_view ending = "");
  void define(Indices& indices, std::string_view name, std::size_t index, Position position) const;
  [[nodiscard]] std::optional<Register> find_register(const Scope& scope,
                                                      std::string_view name) const;

  const Lexer& lexer_;
  Function& function_;
  std::deque<Scope> scopes_;
  std::unordered_set<std::string> taken_;
  int renamed_ = 0;
  bool has_vectors_ = false;
};

}  // namespace heddle::ptx
