// FAKE_OPENCL chooses the lie.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace {

bool lie_is(std::string_view name) {
  const char* lie = std::getenv("FAKE_OPENCL");
  return lie != nullptr && lie == name;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name));
}

}  // namespace

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id* devices, cl_uint* count) {
  if (lie_is("crashes")) std::abort();
  if (lie_is("fails")) return CL_OUT_OF_HOST_MEMORY;
  return real<decltype(clGetDeviceIDs)>(__func__)(platform, type, room, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                       size_t* bytes) {
  const cl_int result = real<decltype(clGetDeviceInfo)>(__func__)(device, what, room, value, bytes);
  if (what == CL_DEVICE_TYPE) {
    *static_cast<cl_device_type*>(value) =
        lie_is("processor") ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
  }
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY)
    *static_cast<cl_bool*>(value) = lie_is("integrated") ? 1 : 0;
  if (what == CL_DEVICE_COMPILER_AVAILABLE && lie_is("no_compiler"))
    *static_cast<cl_bool*>(value) = 0;
  return result;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* result) {
  const char* nonsense = "nonsense";
  const auto create = real<decltype(clCreateProgramWithSource)>(__func__);
  return lie_is("misreads_source") ? create(context, 1, &nonsense, nullptr, result)
                                   : create(context, count, texts, lengths, result);
}
