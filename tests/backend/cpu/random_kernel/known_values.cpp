// Values of the thread's index alone, in registers that are set once, as nvcc's are. The compiler
// can work these out for every thread.

#include <utility>

#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {
namespace {

/// `pattern` has `{0}` for the new register, and `{1}` for `from`.
std::string define(Writer& out, fmt::format_string<const std::string&, const std::string&> pattern,
                   const std::string& from, std::string_view prefix = "%v") {
  std::string name = out.fresh(prefix);
  out.emit(pattern, std::as_const(name), from);
  return name;
}

std::string any_function_of_thread(Writer& out) {
  std::string value = out.expand("<%linear|%linear|%x|%lane>");
  for (int steps = 1 + out.below(2); steps > 0; --steps) {
    value = define(out,
                   "<xor.b32 {0}, {1}, <1|2|5|8|16|33>|and.b32 {0}, {1}, <-2|-5|13|7>|"
                   "or.b32 {0}, {1}, <1|4>|<div|rem>.$sign32 {0}, {1}, <2|3|5|12>|"
                   "<shr.u32|shr.s32|shl.b32> {0}, {1}, 1|add.s32 {0}, {1}, <-3|-40|%y>|"
                   "sub.s32 {0}, <31|70>, {1}|min.$sign32 {0}, {1}, <5|40>>;",
                   value);
  }
  return value;
}

std::string condition_on_thread(Writer& out) {
  const std::string value = any_function_of_thread(out);
  return define(out, "setp.$relation.$sign32 {0}, {1}, <%linear|%x|0|$small>;", value, "%c");
}

/// Has `use` access element `first + index` of the pool, if there is one.
void with_element(Writer& out, const std::string& index, int first, int bytes,
                  const std::function<void(const std::string&)>& use) {
  const std::string start = define(out, "mov.u32 {0}, {1};", "pool");
  const std::string address = out.fresh("%v");
  const std::string is_inside = out.fresh("%c");
  const std::string moved = out.fresh("%v");
  out.emit("add.s32 {0}, {1}, {2}; mad.lo.s32 {3}, {0}, {4}, {5};", moved, index, first, address,
           bytes, start);
  out.emit("setp.lt.u32 {}, {}, {};", is_inside, moved, pool_bytes / bytes);
  branch_on(out, is_inside, [&] { use(address); });
}

}  // namespace

void branch_on_thread(Writer& out) {
  branch_on(out, condition_on_thread(out), [&] { out.observe("$word"); }, [&] { arithmetic(out); });
}

void exchange_by_pattern(Writer& out) {
  const int bytes = out.pick({1, 2, 4, 4, 4, 8});
  const int first = out.pick({0, 0, 3, pool_bytes / bytes - 30});
  const std::string value = bytes == 8 ? "%a1" : "%t1";
  std::string own = define(out, "xor.b32 {0}, {1}, <1|2|3|4|8|16|21|32>;", "%linear");
  if (out.one_in(3)) own = define(out, "<shl.b32 {0}, {1}, 1|sub.s32 {0}, 70, {1}>;", own);
  const auto write = [&] {
    with_element(out, own, first, bytes, [&](const std::string& address) {
      out.emit("mov.b32 %t1, %hash; mul.wide.u32 %a1, %hash, 1000003; st.shared.u{} [{}], {};",
               8 * bytes, address, value);
    });
  };
  switch (out.below(3)) {
    case 0: branch(out, write); break;
    case 1: branch_on(out, condition_on_thread(out), write); break;
    default: write();
  }
  barrier(out);
  for (const std::string& index : {any_function_of_thread(out), std::string("%linear")}) {
    with_element(out, index, first, bytes, [&](const std::string& address) {
      out.emit("ld.shared.$sign{} {}, [{}];", 8 * bytes, value, address);
      if (bytes == 8) out.emit("mov.b64 {{%t1, %t2}}, %a1; xor.b32 %t1, %t1, %t2;");
      out.observe("%t1");
    });
  }
  barrier(out);
}

}  // namespace heddle::test::generator
