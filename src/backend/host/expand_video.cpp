// The video instructions. Those on one part of a word work in 64 bits, and the others in 32, so
// that nothing overflows before it is clamped.

#include <fmt/format.h>

#include "backend/host/expand.hpp"
#include "ptx/table.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Type;

struct Field {
  int start = 0;
  int bits = 32;
};

class VideoExpansion {
 public:
  VideoExpansion(const ptx::Instruction& instruction, const std::vector<Source>& in,
                 StepWriter& out)
      : instruction_(instruction), form_(instruction.form), in_(in), out_(out) {
    if (name_.ends_with('2') || name_.ends_with('4')) {
      count_ = name_.back() - '0';
      name_.remove_suffix(1);
    }
    const std::array types = {form_.type(), form_.second_type(), form_.third_type()};
    // `vset` names no type for its result.
    for (std::size_t i = name_ == "vset" ? 1 : 0, k = 0; i < types.size(); ++i, ++k)
      is_signed_[i] = types[k] == Type::s32;
  }

  Source run() {
    if (count_ > 1) return on_every_element();
    return name_ == "vmad" ? multiply_and_add() : on_one_part();
  }

 private:
  [[nodiscard]] int width() const { return count_ > 1 ? 32 : 64; }
  [[nodiscard]] Source number(std::int64_t value) const {
    return Source::constant(value & low_bits(width()));
  }
  /// `spelling` lacks the width.
  Source step(std::string_view spelling, std::vector<Source> sources) {
    return out_.compute(fmt::format("{}{}", spelling, width()), std::move(sources));
  }

  [[nodiscard]] ptx::Selection selection(std::size_t operand) const {
    const auto* given = std::get_if<ptx::Selection>(&instruction_.operands[operand]);
    return given != nullptr ? *given : ptx::Selection{};
  }

  [[nodiscard]] Field part_of(std::size_t operand) const {
    const std::string selector = selection(operand).selector;
    if (selector.empty()) return {};
    const int bits = selector[0] == 'b' ? 8 : 16;
    return {(selector[1] - '0') * bits, bits};
  }

  Source extract(Source word, Field field, bool is_signed) {
    const Source value =
        out_.compute(is_signed ? "bfe.s32" : "bfe.u32",
                     {word, Source::constant(field.start), Source::constant(field.bits)});
    return out_.resize(value, 32, width(), is_signed);
  }

  Source insert(Source value, Source into, Field field) {
    return out_.compute("bfi.b32", {out_.resize(value, width(), 32), into,
                                    Source::constant(field.start), Source::constant(field.bits)});
  }

  Source saturate(Source value, int bits, bool is_signed) {
    if (!form_.has(Modifier::sat)) return value;
    const auto highest = static_cast<std::int64_t>(low_bits(is_signed ? bits - 1 : bits));
    return step("min.s",
                {step("max.s", {value, number(is_signed ? -highest - 1 : 0)}), number(highest)});
  }

  /// Brings an unsigned number below the sign bit, and leaves it beyond every limit if it was.
  Source tame(Source value) { return step("min.u", {value, number(std::int64_t{1} << 62)}); }

  Source shift(Source a, Source b) {
    const Source amount = out_.resize(form_.has(Modifier::clamp) ? step("min.u", {b, number(32)})
                                                                 : step("and.b", {b, number(31)}),
                                      64, 32);
    if (name_ == "vshr") return step("shr.s", {a, amount});
    const Source value = step("shl.b", {a, amount});
    const bool is_compared =
        form_.has(Modifier::sat) || form_.has(Modifier::min) || form_.has(Modifier::max);
    return is_compared && !is_signed_[1] ? tame(value) : value;
  }

  Source operate(Source a, Source b) {
    if (name_ == "vshl" || name_ == "vshr") return shift(a, b);
    if (name_ == "vabsdiff") return step("abs.s", {step("sub.s", {a, b})});
    if (name_ == "vavrg") {  // a half rounds away from zero
      const Source sum = step("add.s", {a, b});
      const Source bias = step("add.s", {step("shr.s", {sum, number(31)}), number(1)});
      return step("shr.s", {step("add.s", {sum, bias}), number(1)});
    }
    if (name_ != "vset") return step(fmt::format("{}.s", name_.substr(1)), {a, b});
    const std::string test = fmt::format("setp.{}.s", name_of(modifiers_of(form_)[0]));
    return step("selp.s", {number(1), number(0), step(test, {a, b})});
  }

  Source on_one_part() {
    const Source a = extract(in_[0], part_of(1), is_signed_[1]);
    const Source b = extract(in_[1], part_of(2), is_signed_[2]);
    const Field field = part_of(0);
    Source value = saturate(operate(a, b), field.bits, is_signed_[0]);
    if (field.bits < 32) return insert(value, in_[2], field);
    for (const Modifier second : {Modifier::add, Modifier::min, Modifier::max}) {
      if (!form_.has(second)) continue;
      value =
          step(fmt::format("{}.s", name_of(second)), {value, extract(in_[2], {}, is_signed_[0])});
    }
    return out_.resize(value, 64, 32);
  }

  Source multiply_and_add() {
    const bool negates_product = selection(1).negative != selection(2).negative;
    const bool negates_addend = selection(3).negative;
    if (negates_product && negates_addend)
      out_.refuse(ErrorCode::invalid_ptx, "negates both the product and the addend of a 'vmad'");
    const bool has_signed_factor = is_signed_[1] || is_signed_[2];
    const bool is_signed = has_signed_factor || negates_product || negates_addend;

    const Source a = extract(in_[0], part_of(1), is_signed_[1]);
    Source product = step("mul.lo.s", {a, extract(in_[1], part_of(2), is_signed_[2])});
    if (form_.has(Modifier::sat) && !has_signed_factor) product = tame(product);
    if (negates_product) product = step("neg.s", {product});
    const Source addend = negates_addend ? out_.compute("not.b32", {in_[2]}) : in_[2];
    Source sum = step("add.s", {product, extract(addend, {}, is_signed)});
    sum = step("add.s", {sum, number(negates_addend || form_.has(Modifier::po) ? 1 : 0)});
    const Bits scale = form_.has(Modifier::shr7) ? 7 : form_.has(Modifier::shr15) ? 15 : 0;
    sum = step("shr.s", {sum, Source::constant(scale)});
    return out_.resize(saturate(sum, 32, is_signed), 64, 32);
  }

  /// A source's elements may come from either source word.
  Source element(std::size_t operand, int index) {
    const std::string selector = selection(operand).selector;
    const int place = selector.empty() ? index + (operand == 2 ? count_ : 0)
                                       : selector[selector.size() - 1 - index] - '0';
    const int bits = 32 / count_;
    return extract(in_[place / count_], {place % count_ * bits, bits}, is_signed_[operand]);
  }

  Source on_every_element() {
    const std::string mask = selection(0).selector;
    const int bits = 32 / count_;
    Source result = in_[2];
    for (int i = 0; i < count_; ++i) {
      if (!mask.empty() && mask.find(static_cast<char>('0' + i)) == std::string::npos) continue;
      const Source a = element(1, i);
      const Source value = saturate(operate(a, element(2, i)), bits, is_signed_[0]);
      result = form_.has(Modifier::add) ? step("add.s", {result, value})
                                        : insert(value, result, {i * bits, bits});
    }
    return result;
  }

  const ptx::Instruction& instruction_;
  const ptx::Form& form_;
  const std::vector<Source>& in_;
  StepWriter& out_;
  std::string_view name_ = name_of(form_.opcode());  // without the count
  int count_ = 1;
  std::array<bool, 3> is_signed_{};  // by operand
};

}  // namespace

Source expand_video(const ptx::Instruction& instruction, const std::vector<Source>& in,
                    StepWriter& out) {
  return VideoExpansion(instruction, in, out).run();
}

}  // namespace heddle::host
