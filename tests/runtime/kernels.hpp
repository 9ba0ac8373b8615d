#pragma once

// Kernels in plain PTX, so that the runtime's tests depend on no compiler.

#include <string>
#include <string_view>

#include "heddle/program.hpp"

namespace heddle::test {

inline std::string with_header(std::string_view text) {
  return ".version 7.0\n.target sm_75\n.address_size 64\n" + std::string(text);
}

/// y[i] = a * x[i] + y[i]
inline KernelProgram<int, float, const float*, float*> saxpy() {
  return {with_header(R"(
.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {
  .reg .pred %p; .reg .b32 %r<4>; .reg .f32 %f<3>; .reg .b64 %d<3>;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.s32 %r0, %r0, %r1, %r2;
  ld.param.u32 %r3, [n];
  setp.ge.s32 %p, %r0, %r3;
  @%p ret;
  ld.param.f32 %f0, [a]; ld.param.u64 %d0, [x]; ld.param.u64 %d1, [y];
  mul.wide.s32 %d2, %r0, 4;
  add.s64 %d0, %d0, %d2; add.s64 %d1, %d1, %d2;
  ld.global.f32 %f1, [%d0]; ld.global.f32 %f2, [%d1];
  fma.rn.f32 %f2, %f0, %f1, %f2;
  st.global.f32 [%d1], %f2;
  ret;
})"),
          "saxpy"};
}

/// Runs for as long as the flag is 0.
inline KernelProgram<int*> spin() {
  return {with_header(R"(
.visible .entry spin(.param .u64 flag) {
  .reg .pred %p; .reg .b32 %r; .reg .b64 %d;
  ld.param.u64 %d, [flag];
again:
  ld.volatile.global.u32 %r, [%d]; setp.eq.u32 %p, %r, 0; @%p bra again;
  ret;
})"),
          "spin"};
}

/// A kernel that does nothing, with the given launch bounds.
inline KernelProgram<> idle(const std::string& bounds = "") {
  return {with_header(".visible .entry idle() " + bounds + " { ret; }"), "idle"};
}

}  // namespace heddle::test
