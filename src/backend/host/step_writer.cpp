#include "backend/host/step_writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/fail.hpp"
#include "base/source_name.hpp"
#include "ptx/source_lines.hpp"
#include "ptx/table.hpp"

namespace heddle::host {

StepWriter::StepWriter(Code& code) : code_(code) {
  for (const auto& [number, path] : code.source_files) {
    if (ptx::is_library_header(path)) library_files_.insert(number);
  }
}

void StepWriter::set_place(const ptx::Instruction& instruction, ptx::SourceLine caller) {
  text_line_ = instruction.position.line;
  text_column_ = instruction.position.column;
  const bool is_foreign =
      instruction.source.line == 0 || library_files_.contains(instruction.source.file);
  source_ = is_foreign && caller.line != 0 ? caller : instruction.source;
  begins_instruction_ = false;
}

void StepWriter::refuse(ErrorCode code, const std::string& cause, ErrorDetails details) const {
  const auto file = code_.source_files.find(source_.file);
  const bool has_source = source_.line != 0 && file != code_.source_files.end();
  if (details.location.line == 0)
    details.location = has_source ? Location(file->second, source_.line)
                                  : Location(code_.file, text_line_, text_column_);
  fail(code, fmt::format("kernel '{}' {}", source_name(code_.name), cause), std::move(details));
}

std::uint32_t StepWriter::next_index() const {
  return static_cast<std::uint32_t>(code_.steps.size());
}

Register StepWriter::make_register(int bits) {
  code_.register_bits.push_back(static_cast<std::uint8_t>(bits));
  return static_cast<Register>(code_.register_bits.size() - 1);
}

const ptx::Form& StepWriter::form(const std::string& spelling) {
  const auto known = forms_.find(spelling);
  if (known != forms_.end()) return known->second;
  return forms_.emplace(spelling, ptx::Form(spelling)).first->second;
}

Step& StepWriter::add(Action action, const ptx::Form& form, std::vector<Register> results,
                      std::vector<Source> sources) {
  constexpr std::size_t most_steps = 1'000'000;
  if (code_.steps.size() == most_steps) {
    refuse(ErrorCode::limit_exceeded,
           fmt::format("has more than {} instructions once its calls are inlined", most_steps));
  }
  return code_.steps.emplace_back(
      Step{.action = action,
           .form = form,
           .results = std::move(results),
           .sources = std::move(sources),
           .meaning = action == Action::compute ? meaning_of(form) : nullptr,
           .begins_instruction = std::exchange(begins_instruction_, false),
           .text_line = text_line_,
           .source = source_});
}

Source StepWriter::compute(const std::string& spelling, std::vector<Source> sources) {
  const ptx::Form& computed = form(spelling);
  const Register result =
      make_register(ptx::bits_of(ptx::row_of(computed).roles[0].type_in(computed)));
  add(Action::compute, computed, {result}, std::move(sources));
  return Source::of(result);
}

Source StepWriter::query(const Query& query, int bits) {
  const Register result = make_register(bits);
  add(Action::query, form(fmt::format("mov.u{}", bits)), {result}).query = query;
  return Source::of(result);
}

Source StepWriter::resize(Source value, int from, int to, bool is_signed) {
  if (from == to) return value;
  if (!value.is_register && !is_signed) return Source::constant(value.value & low_bits(to));
  return compute(fmt::format("cvt.{0}{1}.{0}{2}", is_signed ? 's' : 'u', to, from), {value});
}

const ptx::Form& StepWriter::move_form(int to_bits, int from_bits) {
  if (to_bits == 1) return form("mov.pred");
  if (to_bits == from_bits && to_bits > 8) return form(fmt::format("mov.b{}", to_bits));
  return form(fmt::format("cvt.u{}.u{}", to_bits, from_bits));
}

void StepWriter::move(Register to, Source from) {
  add(Action::compute, move_form(bits_of(to), bits_of(to)), {to}, {from});
}

void StepWriter::replace_with_move(std::uint32_t index, Register to, Source from) {
  const ptx::Form& moving = move_form(bits_of(to), bits_of(from.is_register ? from.reg() : to));
  at(index) = {.action = Action::compute,
               .form = moving,
               .results = {to},
               .sources = {from},
               .meaning = meaning_of(moving),
               .begins_instruction = at(index).begins_instruction,
               .text_line = at(index).text_line,
               .source = at(index).source};
}

std::uint32_t StepWriter::branch(Source condition, bool branch_on) {
  add(Action::branch, form("bra"), {}, {condition}).branch_on = branch_on;
  return next_index() - 1;
}

std::vector<std::uint32_t> StepWriter::branch_by_index(Source index, std::size_t count) {
  std::vector<std::uint32_t> branches(count);
  const auto search = [&](const auto& again, std::size_t first, std::size_t end) -> void {
    if (end - first == 1) {
      branches[first] = branch();
      return;
    }
    const std::size_t middle = (first + end) / 2;
    const std::uint32_t upper = branch(compute("setp.ge.u32", {index, Source::constant(middle)}));
    again(again, first, middle);
    land(upper);
    again(again, middle, end);
  };
  search(search, 0, count);
  return branches;
}

void StepWriter::trap(Trap why) { add(Action::trap, form("trap")).trap = why; }

void StepWriter::trap_if(Source condition, Trap why) {
  const std::uint32_t past = branch(condition, false);
  trap(why);
  land(past);
}

}  // namespace heddle::host
