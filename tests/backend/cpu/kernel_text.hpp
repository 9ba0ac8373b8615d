#pragma once

#include <string>

#include "heddle/program.hpp"

namespace heddle::test {

/// A kernel `k(data, n)` whose `body` starts on line 9, with `%data`, `%n`, `%t` (the thread's x)
/// and `%i` (its x in the grid) set, and with registers `%r`, `%d`, `%f` and `%p` to use.
inline Program kernel_with(const std::string& body, const std::string& before = "") {
  return Program(".version 7.8\n.target sm_90\n.address_size 64\n" + before + R"(
.visible .entry k(.param .u64 data, .param .u64 n) {
.reg .b32 %t, %i, %r<8>; .reg .b64 %data, %n, %d<8>; .reg .f32 %f<4>; .reg .pred %p<4>;
ld.param.u64 %data, [data]; ld.param.u64 %n, [n]; mov.u32 %t, %tid.x;
mov.u32 %i, %ctaid.x; mov.u32 %r0, %ntid.x; mad.lo.u32 %i, %i, %r0, %t;
)" + body + "\nret;\n}\n",
                 "k.ptx");
}

}  // namespace heddle::test
