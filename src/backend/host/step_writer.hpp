#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "backend/host/code.hpp"
#include "heddle/error.hpp"

namespace heddle::host {

/// Appends steps to `Code`, each marked with the place of the instruction being lowered.
class StepWriter {
 public:
  explicit StepWriter(Code& code);

  /// An instruction in a library header keeps the source line of `caller`, if that has one.
  void set_place(const ptx::Instruction& instruction, ptx::SourceLine caller = {});
  [[nodiscard]] ptx::SourceLine source() const { return source_; }
  /// Has the next step stand for the instruction in a profile.
  void begin_instruction() { begins_instruction_ = true; }
  /// At the instruction being lowered, unless `details` has a place.
  [[noreturn]] void refuse(ErrorCode code, const std::string& cause,
                           ErrorDetails details = {}) const;

  [[nodiscard]] Code& code() { return code_; }
  [[nodiscard]] std::uint32_t next_index() const;
  [[nodiscard]] Step& at(std::uint32_t index) { return code_.steps[index]; }
  [[nodiscard]] Register make_register(int bits);
  [[nodiscard]] int bits_of(Register reg) const { return code_.register_bits[reg]; }
  [[nodiscard]] const ptx::Form& form(const std::string& spelling);

  /// The reference holds until the next step is added.
  Step& add(Action action, const ptx::Form& form, std::vector<Register> results = {},
            std::vector<Source> sources = {});
  /// Into a new register.
  Source compute(const std::string& spelling, std::vector<Source> sources);
  Source query(const Query& query, int bits);
  /// Truncates or extends `value`, which has `from` bits, to `to` bits.
  Source resize(Source value, int from, int to, bool is_signed = false);
  void move(Register to, Source from);
  /// Turns a step that has been added into a move, which truncates `from` if it is wider.
  void replace_with_move(std::uint32_t index, Register to, Source from);
  /// The index of a branch whose target is still to be set.
  std::uint32_t branch(Source condition = Source::constant(1), bool branch_on = true);
  /// Has that branch go to the next step to be added.
  void land(std::uint32_t branch) { at(branch).target = next_index(); }
  /// One such branch for each value of `index` below `count`, which is not 0.
  std::vector<std::uint32_t> branch_by_index(Source index, std::size_t count);
  void trap(Trap why);
  void trap_if(Source condition, Trap why);

 private:
  const ptx::Form& move_form(int to_bits, int from_bits);

  Code& code_;
  std::unordered_map<std::string, ptx::Form> forms_;
  int text_line_ = 0;
  int text_column_ = 0;
  ptx::SourceLine source_;
  std::set<int> library_files_;
  bool begins_instruction_ = false;
};

}  // namespace heddle::host
