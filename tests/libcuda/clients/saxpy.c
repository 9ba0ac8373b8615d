// usage: saxpy FILE.cu OVERRUN. It knows only NVIDIA's headers.

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1000

static void check(CUresult result) {
  const char* name = NULL;
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  printf("%s\n", name);
  exit(5);
}

static char* compile(const char* path, const char* overrun, CUdevice device) {
  static char source[4096];
  char architecture[64], define[64];
  const char* options[] = {architecture, define, "-lineinfo"};
  int major = 0, minor = 0;
  size_t size = 0;
  nvrtcProgram program;
  FILE* file = fopen(path, "r");
  if (file == NULL || fread(source, 1, sizeof source - 1, file) == 0) exit(6);
  fclose(file);

  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  snprintf(architecture, sizeof architecture, "--gpu-architecture=compute_%d%d", major, minor);
  snprintf(define, sizeof define, "-DOVERRUN=%s", overrun);
  nvrtcCreateProgram(&program, source, path, 0, NULL, NULL);
  if (nvrtcCompileProgram(program, 3, options) != NVRTC_SUCCESS) exit(6);
  nvrtcGetPTXSize(program, &size);
  char* ptx = malloc(size);
  nvrtcGetPTX(program, ptx);
  nvrtcDestroyProgram(&program);
  return ptx;
}

int main(int count, char** words) {
  static float x[N], y[N];
  float a = 2.5f;
  int n = N;
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction saxpy;
  CUdeviceptr device_x, device_y;
  void* arguments[] = {&a, &device_x, &device_y, &n};
  if (count != 3) return 6;
  for (int i = 0; i < N; ++i) x[i] = (float)(2 * i);

  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  char* ptx = compile(words[1], words[2], device);
  check(cuModuleLoadData(&module, ptx));
  free(ptx);
  check(cuModuleGetFunction(&saxpy, module, "saxpy"));
  check(cuMemAlloc(&device_x, sizeof x));
  check(cuMemAlloc(&device_y, sizeof y));
  check(cuMemcpyHtoD(device_x, x, sizeof x));
  check(cuLaunchKernel(saxpy, 4, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL));
  check(cuMemcpyDtoH(y, device_y, sizeof y));
  check(cuMemFree(device_x));
  check(cuMemFree(device_y));
  check(cuModuleUnload(module));
  check(cuDevicePrimaryCtxRelease(device));

  for (int i = 0; i < N; ++i) {
    if (!(y[i] == (float)(6 * i))) return 7;
  }
  puts("right");
  return 0;
}
