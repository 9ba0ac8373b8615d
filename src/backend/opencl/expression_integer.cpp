// Sums and products are unsigned, so that they wrap. OpenCL takes a shift's count modulo the width.

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "backend/opencl/expression.hpp"
#include "backend/opencl/routines.hpp"
#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

using ptx::Modifier;
using ptx::Opcode;

class IntegerExpression {
 public:
  IntegerExpression(const ptx::Form& form, std::span<const Operand> in, Prelude& prelude)
      : form_(form),
        in_(in),
        prelude_(prelude),
        bits_(bits_of(form.type())),
        is_signed_(kind_of(form.type()) == ptx::TypeKind::signed_integer) {}

  [[nodiscard]] std::string text() const {
    const bool saturates = form_.has(Modifier::sat);
    switch (form_.opcode()) {
      case Opcode::add: return saturates ? built_in("add_sat") : binary("+");
      case Opcode::sub: return saturates ? built_in("sub_sat") : binary("-");
      case Opcode::mul: return product();
      case Opcode::mad:
        return saturates ? fmt::format("add_sat((int){}, {})", product(), typed(2))
                         : fmt::format("{} + {}", product(), raw(2));
      case Opcode::mul24: return product_24();
      case Opcode::sad:
        return fmt::format("{} + ({} < {} ? {} - {} : {})", word(2), typed(0), typed(1), word(1),
                           word(0), binary("-"));
      case Opcode::div: return division('/', "0 - " + word(0));
      case Opcode::rem: return division('%', "0");
      case Opcode::neg: return "0 - " + word(0);
      case Opcode::abs: return fmt::format("{0} < 0 ? 0 - {1} : {1}", typed(0), word(0));
      case Opcode::min: return built_in("min");
      case Opcode::max: return built_in("max");
      case Opcode::and_: return binary("&");
      case Opcode::or_: return binary("|");
      case Opcode::xor_: return binary("^");
      case Opcode::not_: return '~' + word(0);
      case Opcode::lop3: return look_up_bits();
      case Opcode::shl: return shift(word(0), "<<", "0");
      case Opcode::shr:
        return shift(typed(0), ">>",
                     is_signed_ ? fmt::format("{} >> {}", typed(0), bits_ - 1) : "0");
      case Opcode::shf: return funnel_shift();
      case Opcode::popc: return fmt::format("popcount({})", word(0));
      case Opcode::clz: return fmt::format("clz({})", word(0));
      case Opcode::brev: return reverse_bits();
      case Opcode::bfind: return find_top_bit();
      case Opcode::bfe:
        return call(is_signed_ ? "signed_field" : "unsigned_field", {typed(0), raw(1), raw(2)},
                    prelude_);
      case Opcode::bfi: return call("insert_field", {raw(0), raw(1), raw(2), raw(3)}, prelude_);
      case Opcode::bmsk: return fmt::format("((1UL << {}) - 1) << {}", limited(1), limited(0));
      case Opcode::fns: return call("find_set_bit", {raw(0), raw(1), raw(2)}, prelude_);
      case Opcode::prmt: return call("permute", {raw(0), raw(1), raw(2)}, prelude_);
      case Opcode::setp: return fmt::format("{} {} {}", typed(0), relation(), typed(1));
      default: fail_internally(form_.to_string() + " has no meaning");
    }
  }

 private:
  [[nodiscard]] const std::string& raw(std::size_t i) const { return in_[i].text; }

  /// As a `uint` or a `ulong`.
  [[nodiscard]] std::string word(std::size_t i) const {
    if (bits_ == 16) return "(uint)" + raw(i);
    return bits_ == 64 && in_[i].constant ? "(ulong)" + raw(i) : raw(i);
  }

  [[nodiscard]] std::string typed(std::size_t i) const {
    return fmt::format("({}){}", type_of_width(bits_).substr(is_signed_ ? 1 : 0), raw(i));
  }

  [[nodiscard]] std::string binary(std::string_view sign) const {
    return fmt::format("{} {} {}", word(0), sign, word(1));
  }

  [[nodiscard]] std::string built_in(std::string_view name) const {
    return fmt::format("{}({}, {})", name, typed(0), typed(1));
  }

  /// Unsigned, and binds as tightly as a cast.
  [[nodiscard]] std::string product() const {
    if (form_.has(Modifier::lo)) return '(' + binary("*") + ')';
    if (bits_ == 64) return "(ulong)" + built_in("mul_hi");
    const std::string whole =
        fmt::format("(({0}){1} * ({0}){2})", type_of_width(2 * bits_), typed(0), typed(1));
    return form_.has(Modifier::wide) ? whole : fmt::format("(uint)({} >> {})", whole, bits_);
  }

  [[nodiscard]] std::string product_24() const {
    return fmt::format("(long)(({0})({1} << 8) >> 8) * (({0})({2} << 8) >> 8) >> {3}",
                       is_signed_ ? "int" : "uint", raw(0), raw(1),
                       form_.has(Modifier::hi) ? 16 : 0);
  }

  /// By zero it gives all ones. No divisor that could trap reaches the operator.
  [[nodiscard]] std::string division(char sign, const std::string& by_minus_one) const {
    const std::string is_odd_case =
        is_signed_ ? fmt::format("({0} == 0 || {0} == -1)", typed(1)) : typed(1) + " == 0";
    return fmt::format("{0} ? ({1} == 0 ? ~({2})0 : {3}) : {4} {5} ({0} ? 1 : {1})", is_odd_case,
                       typed(1), type_of_width(bits_), by_minus_one, typed(0), sign);
  }

  [[nodiscard]] std::string look_up_bits() const {
    std::vector<std::string> rows = {"0"};
    for (int row = 0; row < 8; ++row) {
      if ((in_[3].constant.value() >> row & 1) == 0) continue;
      const auto term = [&](int i) { return ((row >> (2 - i) & 1) != 0 ? "" : "~") + raw(i); };
      rows.push_back(fmt::format("({} & {} & {})", term(0), term(1), term(2)));
    }
    return fmt::format("{}", fmt::join(rows, " | "));
  }

  [[nodiscard]] std::string shift(const std::string& value, std::string_view sign,
                                  const std::string& when_all_out) const {
    const std::string shifted = fmt::format("{} {} {}", value, sign, raw(1));
    if (in_[1].constant) return std::cmp_less(*in_[1].constant, bits_) ? shifted : when_all_out;
    return fmt::format("{} < {} ? {} : {}", raw(1), bits_, shifted, when_all_out);
  }

  [[nodiscard]] std::string limited(std::size_t i) const {
    return form_.has(Modifier::clamp) ? fmt::format("min({}, 32U)", raw(i))
                                      : fmt::format("({} & 31)", raw(i));
  }

  [[nodiscard]] std::string funnel_shift() const {
    const std::string both = fmt::format("((ulong){} << 32 | {})", raw(1), raw(0));
    return form_.has(Modifier::left) ? fmt::format("{} << {} >> 32", both, limited(2))
                                     : fmt::format("{} >> {}", both, limited(2));
  }

  [[nodiscard]] std::string reverse_bits() const {
    std::string low = call("reverse", {raw(0)}, prelude_);
    if (bits_ == 32) return low;
    return fmt::format("(ulong){} << 32 | {}", low,
                       call("reverse", {word(0) + " >> 32"}, prelude_));
  }

  [[nodiscard]] std::string find_top_bit() const {
    const std::string magnitude =
        is_signed_ ? fmt::format("({0} < 0 ? ~{1} : {1})", typed(0), word(0)) : word(0);
    return form_.has(Modifier::shiftamt) ? fmt::format("{0} == 0 ? ~0U : clz({0})", magnitude)
                                         : fmt::format("{} - clz({})", bits_ - 1, magnitude);
  }

  [[nodiscard]] std::string_view relation() const {
    using enum Modifier;
    if (form_.has(eq)) return "==";
    if (form_.has(ne)) return "!=";
    if (form_.has(lt) || form_.has(lo)) return "<";
    if (form_.has(le) || form_.has(ls)) return "<=";
    return form_.has(gt) || form_.has(hi) ? ">" : ">=";
  }

  const ptx::Form& form_;
  std::span<const Operand> in_;
  Prelude& prelude_;
  int bits_;
  bool is_signed_;
};

}  // namespace

std::string integer_expression(const ptx::Form& form, std::span<const Operand> operands,
                               Prelude& prelude) {
  return IntegerExpression(form, operands, prelude).text();
}

}  // namespace heddle::opencl
