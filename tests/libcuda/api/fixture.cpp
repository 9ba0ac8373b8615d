#include "libcuda/api/fixture.hpp"

#include "base/environment.hpp"
#include "heddle/cuda_program.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

constexpr const char* source = R"(
struct Job { char tag; int* to; const int* const* from; };
struct alignas(64) Map { char bytes[128]; };
__device__ int counter = 7;
__managed__ int managed = 3;

extern "C" {
__global__ void append(int* number, int digit) { *number = 10 * *number + digit; }
__global__ void follow(char bias, Job job) { *job.to = **job.from + job.tag + bias; }
__global__ void count() { counter += managed; }
__global__ void fail(int how) {
  assert(how != 0);
  __trap();
}
__global__ void race(int* x) { *x = threadIdx.x; }
__global__ void __launch_bounds__(64) last_shared(int* out, int words) {
  __shared__ volatile int own[4];
  extern __shared__ volatile int dynamic[];
  own[words % 4] = words;
  dynamic[words - 1] = own[words % 4];
  *out = dynamic[words - 1];
}
__global__ void shape(unsigned* out) {
  unsigned cluster, syncs;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(cluster));
  asm("mov.u32 %0, %%envreg2;" : "=r"(syncs));
  const unsigned all[] = {gridDim.x,  gridDim.y,  gridDim.z, blockDim.x,
                          blockDim.y, blockDim.z, cluster,   syncs != 0};
  for (int i = 0; i < 8; ++i) atomicExch(out + i, all[i]);
}
__global__ void load_box(const __grid_constant__ Map map, int* out) {
  __shared__ alignas(128) int box[8];
  __shared__ unsigned long long barrier;
  const unsigned to = __cvta_generic_to_shared(box), done = __cvta_generic_to_shared(&barrier);
  asm volatile("{ .reg .pred p; mbarrier.init.shared.b64 [%2], 1; fence.proxy.async;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%2], 32;"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {4, 1}], [%2];"
      "again: mbarrier.try_wait.parity.shared.b64 p, [%2], 0; @!p bra again; }"
      :: "r"(to), "l"(&map), "r"(done) : "memory");
  for (int i = 0; i < 8; ++i) out[i] = box[i];
}
}
)";

}  // namespace

const std::string& Driver::ptx() {
  static const std::string text =
      compile_cuda(source, {.file = "kernels.cu"}).compile("compute_90").ptx();
  return text;
}

bool Driver::on_check() { return environment("HEDDLE_DRIVER_DEVICE") == "check"; }

void Driver::SetUp() {
  HEDDLE_NEEDS_NVRTC();
  setenv("HEDDLE_DRIVER_ARCH", "sm_90", 1);
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
  ASSERT_EQ(cuModuleLoadData(&module, ptx().c_str()), CUDA_SUCCESS);
}

void Driver::TearDown() {
  if (context == nullptr) return;
  EXPECT_OK(cuCtxDestroy(context));
}

CUfunction Driver::function(const char* name) const {
  CUfunction found = nullptr;
  EXPECT_OK(cuModuleGetFunction(&found, module, name));
  return found;
}

CUstream Driver::make_stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent Driver::make_event(unsigned flags) {
  CUevent event = nullptr;
  EXPECT_OK(cuEventCreate(&event, flags));
  return event;
}

CUdeviceptr Driver::upload(const std::vector<int>& values) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc(&address, sizeof(int) * values.size()));
  EXPECT_OK(cuMemcpyHtoD(address, values.data(), sizeof(int) * values.size()));
  return address;
}

std::vector<int> Driver::download(CUdeviceptr address, std::size_t count) {
  std::vector<int> values(count, -1);
  EXPECT_OK(cuMemcpyDtoH(values.data(), address, sizeof(int) * count));
  return values;
}

Gate::Gate(CUstream stream) {
  const auto wait = [](void* opened) {
    std::unique_ptr<std::future<void>>(static_cast<std::future<void>*>(opened))->wait();
  };
  EXPECT_OK(cuLaunchHostFunc(stream, wait, new std::future<void>(opening_.get_future())));
}

}  // namespace heddle::test
