// usage: ignores_errors ENDING. Launches a kernel that writes out of bounds, and ends in that way.

#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

constexpr const char* ptx = R"(.version 7.0
.target sm_80
.address_size 64
.entry stray(.param .u64 to) {
  .reg .u64 %to;
  .reg .u32 %turn;
  .reg .pred %goes_on;
  mov.u32 %turn, 0;
again:
  add.u32 %turn, %turn, 1;
  setp.lt.u32 %goes_on, %turn, 100000;
  @%goes_on bra again;
  ld.param.u64 %to, [to];
  st.global.u32 [%to+4], %turn;
})";

CUfunction stray;
CUdeviceptr buffer;

CUresult launch() {
  void* arguments[] = {&buffer};
  return cuLaunchKernel(stray, 1, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD, arguments, nullptr);
}

/// Made before the driver starts, and so destroyed after all that the driver makes.
struct Late {
  bool launches = false;
  ~Late() {
    if (launches) std::printf("%d\n", launch());
  }
} late;

}  // namespace

int main(int /*count*/, char** words) {
  const std::string ending = words[1];
  CUcontext context;
  CUmodule module;
  cuInit(0);
  cuCtxCreate(&context, nullptr, 0, 0);
  cuModuleLoadData(&module, ptx);
  cuModuleGetFunction(&stray, module, "stray");
  cuMemAlloc(&buffer, 4);
  late.launches = ending == "destructor";
  if (late.launches) return 0;
  if (ending == "callback") return cuLaunchHostFunc(nullptr, [](void*) { pause(); }, nullptr);
  launch();
  if (ending == "return") return 0;
  cuCtxSynchronize();
  if (ending == "abort") std::abort();
  _exit(0);
}
