#include "backend/cpu/ir_writer.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "backend/host/meaning.hpp"

namespace heddle::cpu {
namespace {

using Kind = IrType::Kind;

// Without "stackrealign", vectors that are spilled straddle cache lines.
// A generic access may touch any of the three spaces below it.
constexpr std::string_view metadata = R"(
attributes #0 = { nounwind "stackrealign" "min-legal-vector-width"="512" "prefer-vector-width"="512" }
!0 = !{}
!1 = !{!"branch_weights", i32 1, i32 2000}
!2 = !{!"branch_weights", i32 2000, i32 1}
!10 = !{!"memory"}
!12 = !{!"frame", !10}
!13 = !{!"generic", !10}
!14 = !{!"global", !13}
!15 = !{!"shared", !13}
!16 = !{!"local", !13}
!22 = !{!12, !12, i64 0}
!23 = !{!13, !13, i64 0}
!24 = !{!14, !14, i64 0}
!25 = !{!15, !15, i64 0}
!26 = !{!16, !16, i64 0}
)";

std::string access_details(const Cell& cell) {
  if (cell.memory == Memory::stack) return ", align 1";
  if (cell.memory == Memory::unchanging) return ", align 1, !invariant.load !0";
  return fmt::format(", align 1, !tbaa !{}", 20 + static_cast<int>(cell.memory));
}

std::string literal(IrType element, std::uint64_t bits) {
  if (element.bits == 1) return bits != 0 ? "true" : "false";
  if (element.kind == Kind::integer) return std::to_string(host::sign_extend(bits, element.bits));
  return fmt::format("bitcast (i{} {} to {})", element.bits, host::sign_extend(bits, element.bits),
                     element.to_string());
}

std::string vector_literal(IrType type, const std::function<std::int64_t(int)>& element) {
  const std::string element_type = type.element().to_string();
  std::string text = "<";
  for (int i = 0; i < type.lanes; ++i) {
    text += fmt::format("{}{} {}", i == 0 ? "" : ", ", element_type,
                        literal(type.element(), element(i)));
  }
  return text + ">";
}

}  // namespace

IrType IrType::of(ptx::Type type) {
  const bool floating = type == ptx::Type::f32 || type == ptx::Type::f64;
  return {floating ? Kind::floating : Kind::integer, bits_of(type)};
}

std::string IrType::to_string() const {
  if (lanes != 0) return fmt::format("<{} x {}>", lanes, element().to_string());
  if (kind == Kind::pointer) return "ptr";
  if (kind == Kind::floating) return bits == 32 ? "float" : "double";
  return "i" + std::to_string(bits);
}

void IrWriter::begin_function(const std::string& head) {
  line(fmt::format("define {} #0 {{", head));
  place("entry");
  allocations_ = leave_gap();
  scratch_.clear();
}

void IrWriter::end_function() { line("}"); }

std::string IrWriter::finish() const {
  return fmt::format("{}\n{}\n{}", fmt::join(text_, ""), fmt::join(declarations_, "\n"), metadata);
}

IrWriter::Gap IrWriter::leave_gap() {
  text_.resize(text_.size() + 2);
  current_ = text_.size() - 1;
  return current_ - 1;
}

void IrWriter::fill(Gap gap, const Body& body) {
  const Gap resume = std::exchange(current_, gap);
  body();
  current_ = resume;
}

void IrWriter::line(std::string_view text) { (text_[current_] += text) += '\n'; }

Ir IrWriter::constant(IrType type, std::uint64_t bits) {
  bits &= host::low_bits(type.bits);
  if (type.lanes == 0) return {type, literal(type, bits), bits};
  if (bits == 0) return {type, "zeroinitializer", bits};
  // Far shorter than a list of the elements, and LLVM folds it while reading.
  return {type,
          fmt::format(
              "shufflevector (<1 x {0}> <{0} {1}>, <1 x {0}> poison, <{2} x i32> zeroinitializer)",
              type.element().to_string(), literal(type.element(), bits), type.lanes),
          bits};
}

Ir IrWriter::real(IrType type, double value) {
  return constant(type, (type.bits == 32 ? f32_format : f64_format).encode(value));
}

Ir IrWriter::series(IrType type, const std::function<std::int64_t(int)>& element) {
  return {type, vector_literal(type, element)};
}

Ir IrWriter::instruction(IrType type, std::string_view text) {
  Ir result{type, fmt::format("%v{}", names_++)};
  line(fmt::format("  {} = {}", result.name, text));
  return result;
}

Ir IrWriter::binary(std::string_view operation, const Ir& a, const Ir& b) {
  // Sets of lanes are often known, and whole paths can then be left out.
  const std::uint64_t ones = host::low_bits(a.type.bits);
  if (a.constant && b.constant && operation == "xor")
    return constant(a.type, *a.constant ^ *b.constant);
  if (operation == "and" && (a.constant == ones || b.constant == 0)) return b;
  if (operation == "and" && (b.constant == ones || a.constant == 0)) return a;
  if ((operation == "or" || operation == "add") && a.constant == 0) return b;
  if ((operation == "or" || operation == "add") && b.constant == 0) return a;
  return instruction(a.type, fmt::format("{} {}, {}", operation, a.typed(), b.name));
}

Ir IrWriter::compare(std::string_view relation, const Ir& a, const Ir& b) {
  const IrType result = IrType::integer(1, a.type.lanes);
  if (a.constant && b.constant && (relation == "eq" || relation == "ne")) {
    return constant(result, (a.constant == b.constant) == (relation == "eq") ? 1 : 0);
  }
  const char* operation = a.type.kind == Kind::floating ? "fcmp" : "icmp";
  return instruction(result, fmt::format("{} {} {}, {}", operation, relation, a.typed(), b.name));
}

Ir IrWriter::select(const Ir& condition, const Ir& a, const Ir& b) {
  if (condition.constant) return *condition.constant != 0 ? a : b;
  return instruction(a.type,
                     fmt::format("select {}, {}, {}", condition.typed(), a.typed(), b.typed()));
}

Ir IrWriter::cast(std::string_view operation, const Ir& a, IrType to) {
  if (a.type == to) return a;
  if (a.constant && operation == "bitcast") {
    if (a.type.bits == to.bits || a.constant == 0) return constant(to, *a.constant);
    if (a.constant == host::low_bits(a.type.bits)) return constant(to, ~std::uint64_t{0});
  }
  return instruction(to, fmt::format("{} {} to {}", operation, a.typed(), to.to_string()));
}

Ir IrWriter::resize(const Ir& a, int bits, bool is_signed) {
  const IrType to = IrType::integer(bits, a.type.lanes);
  if (a.constant)
    return constant(to, is_signed ? host::sign_extend(*a.constant, a.type.bits) : *a.constant);
  return cast(bits < a.type.bits ? "trunc"
              : is_signed        ? "sext"
                                 : "zext",
              as(a, a.type.as_integer()), to);
}

std::string IrWriter::suffix_of(IrType type) {
  const std::string element =
      type.kind == Kind::pointer
          ? "p0"
          : fmt::format("{}{}", type.kind == Kind::floating ? 'f' : 'i', type.bits);
  return type.lanes == 0 ? element : fmt::format("v{}{}", type.lanes, element);
}

Ir IrWriter::intrinsic(std::string_view name, const std::vector<Ir>& arguments) {
  const IrType type = arguments[0].type;
  return call(type, fmt::format("@llvm.{}.{}", name, suffix_of(type)), arguments);
}

Ir IrWriter::call(std::optional<IrType> result, const std::string& callee,
                  const std::vector<Ir>& arguments) {
  std::vector<std::string> types;
  std::vector<std::string> values;
  for (const Ir& argument : arguments) {
    types.push_back(argument.type.to_string());
    values.push_back(argument.typed());
  }
  const std::string head = fmt::format("{} {}", result ? result->to_string() : "void", callee);
  if (callee.starts_with('@'))
    declarations_.insert(fmt::format("declare {}({})", head, fmt::join(types, ", ")));
  const std::string text = fmt::format("call {}({})", head, fmt::join(values, ", "));
  if (result) return instruction(*result, text);
  line("  " + text);
  return {};
}

void IrWriter::call_own(const std::string& name, const std::vector<Ir>& arguments,
                        const std::function<void(IrWriter&)>& write) {
  std::vector<std::string> values(arguments.size());
  std::vector<std::string> parameters(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    values[i] = arguments[i].typed();
    parameters[i] = fmt::format("{} %p{}", arguments[i].type.to_string(), i);
  }
  line(fmt::format("  call void @{}({})", name, fmt::join(values, ", ")));
  if (!own_functions_.insert(name).second) return;
  IrWriter own;
  own.begin_function(fmt::format("internal void @{}({})", name, fmt::join(parameters, ", ")));
  write(own);
  own.line("  ret void");
  own.end_function();
  declarations_.merge(own.declarations_);
  declarations_.insert(fmt::format("{}", fmt::join(own.text_, "")));
}

Ir IrWriter::splat(const Ir& a, int lanes) {
  if (a.constant) return constant(a.type.times(lanes), *a.constant);
  const Ir one = assemble({a});
  return instruction(a.type.times(lanes),
                     fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer",
                                 one.typed(), one.type.to_string(), lanes));
}

Ir IrWriter::shuffle(const Ir& a, int lanes, const std::function<std::int64_t(int)>& index,
                     const Ir* b) {
  if (a.constant && b == nullptr) return constant(a.type.times(lanes), *a.constant);
  bool is_identity = lanes == a.type.lanes;
  for (int i = 0; is_identity && i < lanes; ++i) is_identity = index(i) == i;
  if (is_identity) return a;
  return instruction(a.type.times(lanes),
                     fmt::format("shufflevector {}, {} {}, {}", a.typed(), a.type.to_string(),
                                 b != nullptr ? b->name : "poison",
                                 series(IrType::integer(32, lanes), index).typed()));
}

Ir IrWriter::concatenate(std::vector<Ir> parts) {
  for (std::size_t count = parts.size(); count > 1; count /= 2) {
    for (std::size_t i = 0; i < count / 2; ++i) {
      parts[i] =
          shuffle(parts[2 * i], 2 * parts[2 * i].type.lanes, std::identity{}, &parts[2 * i + 1]);
    }
  }
  return parts[0];
}

Ir IrWriter::spread_bits(const Ir& set, int lanes, const std::function<int(int)>& bit) {
  if (set.constant == host::low_bits(set.type.bits)) return constant(IrType::integer(1, lanes), 1);
  // A bitcast would say the same, but LLVM may do that bit by bit where there are no mask
  // registers.
  const Ir bits =
      series(IrType::integer(32, lanes), [&](int i) { return std::int64_t{1} << bit(i); });
  return compare("eq", binary("and", splat(resize(set, 32), lanes), bits), bits);
}

Ir IrWriter::extract(const Ir& vector, const Ir& index) {
  if (vector.constant) return constant(vector.type.element(), *vector.constant);
  return instruction(vector.type.element(),
                     fmt::format("extractelement {}, {}", vector.typed(), index.typed()));
}

Ir IrWriter::assemble(const std::vector<Ir>& elements) {
  Ir vector{elements[0].type.times(static_cast<int>(elements.size())), "poison"};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    vector = instruction(vector.type, fmt::format("insertelement {}, {}, i32 {}", vector.typed(),
                                                  elements[i].typed(), i));
  }
  return vector;
}

Cell IrWriter::variable(IrType type) {
  Cell cell{.type = type};
  fill(allocations_, [&] {
    cell.pointer = instruction(IrType::pointer(), "alloca " + type.to_string() + ", align 16");
  });
  return cell;
}

Ir IrWriter::look_up(const std::vector<std::uint32_t>& table, const Ir& index) {
  const auto [known, is_new] = tables_.try_emplace(table, fmt::format("@table{}", tables_.size()));
  if (is_new) {
    declarations_.insert(fmt::format("{} = private constant [{} x i32] [i32 {}]", known->second,
                                     table.size(), fmt::join(table, ", i32 ")));
  }
  const Cell all{{IrType::pointer(), known->second}, IrType::integer(32), Memory::unchanging};
  return load(element_of(all, index));
}

Cell IrWriter::scratch(int number, IrType type) {
  if (std::cmp_less_equal(scratch_.size(), number)) scratch_.resize(number + 1);
  if (!scratch_[number]) scratch_[number] = variable(IrType::integer(64, 32)).pointer;
  return {*scratch_[number], type};
}

Ir IrWriter::offset(const Ir& pointer, const Ir& bytes) {
  return instruction(IrType::pointer().times(std::max(pointer.type.lanes, bytes.type.lanes)),
                     fmt::format("getelementptr i8, {}, {}", pointer.typed(), bytes.typed()));
}

Cell IrWriter::element_of(const Cell& vector, const Ir& index) {
  const IrType element = vector.type.element();
  return {instruction(IrType::pointer(),
                      fmt::format("getelementptr {}, {}, {}", element.to_string(),
                                  vector.pointer.typed(), resize(index, 64).typed())),
          element, vector.memory};
}

Ir IrWriter::load(const Cell& cell) {
  return instruction(cell.type, fmt::format("load {}, {}{}", cell.type.to_string(),
                                            cell.pointer.typed(), access_details(cell)));
}

void IrWriter::store(const Cell& cell, const Ir& value) {
  const Ir stored = as(value, cell.type);
  line(fmt::format("  store {}, {}{}", stored.typed(), cell.pointer.typed(), access_details(cell)));
}

void IrWriter::store_volatile(const Cell& cell, const Ir& value) {
  line(fmt::format("  store volatile {}, {}{}", value.typed(), cell.pointer.typed(),
                   access_details(cell)));
}

void IrWriter::store_blended(const Cell& cell, const Ir& mask, const Ir& value) {
  // LLVM would make a masked store of a plain one, which some processors take far longer over.
  store_volatile(cell, select(mask, value, load(cell)));
}

Ir IrWriter::gather(IrType type, const Ir& pointers) {
  return call(type,
              fmt::format("@llvm.masked.gather.{}.{}", suffix_of(type), suffix_of(pointers.type)),
              {pointers, i32(1), constant(IrType::integer(1, type.lanes), 1), {type, "poison"}});
}

void IrWriter::scatter(const Ir& pointers, const Ir& values) {
  call(std::nullopt,
       fmt::format("@llvm.masked.scatter.{}.{}", suffix_of(values.type), suffix_of(pointers.type)),
       {values, pointers, i32(1), constant(IrType::integer(1, values.type.lanes), 1)});
}

std::string IrWriter::make_label() { return fmt::format("b{}", names_++); }

void IrWriter::place(const std::string& label) {
  if (block_is_open_) jump(label);
  line(label + ":");
  block_is_open_ = true;
}

void IrWriter::jump(const std::string& label) {
  line("  br label %" + label);
  block_is_open_ = false;
}

void IrWriter::branch(const Ir& condition, const std::string& yes, const std::string& no,
                      Odds odds) {
  line(fmt::format("  br {}, label %{}, label %{}{}", condition.typed(), yes, no,
                   odds == Odds::unknown ? ""
                   : odds == Odds::rare  ? ", !prof !1"
                                         : ", !prof !2"));
  block_is_open_ = false;
}

void IrWriter::when(const Ir& condition, Odds odds, const Body& yes, const Body& no) {
  if (condition.constant) {
    if (const Body& body = *condition.constant != 0 ? yes : no) body();
    if (!block_is_open_) place(make_label());
    return;
  }
  const std::string first = make_label();
  const std::string end = make_label();
  const std::string second = no ? make_label() : end;
  branch(condition, first, second, odds);
  place(first);
  yes();
  if (no) {
    if (block_is_open_) jump(end);
    place(second);
    no();
  }
  place(end);
}

void IrWriter::leave(const Ir& result) {
  line("  ret " + result.typed());
  block_is_open_ = false;
}

Ir IrWriter::first_bit(const Ir& set) {
  if (set.constant) return i32(std::countr_zero(*set.constant));
  return intrinsic("cttz", {resize(set, 32), constant(IrType::integer(1), 0)});
}

void IrWriter::for_each_bit(const Ir& set, const std::function<void(const Ir&)>& body) {
  const Cell rest = variable(set.type);
  store(rest, set);
  const std::string again = make_label();
  const std::string end = make_label();
  branch(compare("ne", set, 0), again, end);
  place(again);
  const Ir before = load(rest);
  body(first_bit(before));
  const Ir after = binary("and", before, binary("sub", before, 1));
  store(rest, after);
  branch(compare("ne", after, 0), again, end);
  place(end);
}

}  // namespace heddle::cpu
