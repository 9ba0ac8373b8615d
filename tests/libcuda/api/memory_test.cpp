#include <numeric>

#include "libcuda/api/fixture.hpp"

namespace heddle::test {
namespace {

template <class T>
T attribute_of(CUdeviceptr address, CUpointer_attribute attribute) {
  T value{};
  EXPECT_OK(cuPointerGetAttribute(static_cast<void*>(&value), attribute, address));
  return value;
}

CUdeviceptr address_of(const void* host) { return reinterpret_cast<CUdeviceptr>(host); }

std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Sixteen bytes of each kind of memory; the last is pageable.
class EveryMemory : public Driver {
 protected:
  std::vector<CUdeviceptr> make_all() {
    std::vector<CUdeviceptr> all(3);
    void* pinned = nullptr;
    EXPECT_OK(cuMemAlloc(all.data(), 16));
    EXPECT_OK(cuMemAllocAsync(&all[1], 16, nullptr));
    EXPECT_OK(cuMemAllocManaged(&all[2], 16, CU_MEM_ATTACH_GLOBAL));
    EXPECT_OK(cuMemAllocHost(&pinned, 16));
    int* own = host_.emplace_back(8).data();
    EXPECT_OK(cuMemHostRegister(own, 16, CU_MEMHOSTREGISTER_DEVICEMAP));
    all.insert(all.end(), {address_of(pinned), address_of(own), address_of(own + 4)});
    return all;
  }

 private:
  std::vector<std::vector<int>> host_;
};

TEST_F(EveryMemory, CopiesGoBetweenAnyKinds) {
  const std::vector<CUdeviceptr> targets = make_all();
  CUstream stream = make_stream();
  int first = 0;
  for (const CUdeviceptr from : make_all()) {
    for (const CUdeviceptr to : targets) {
      for (const bool is_async : {false, true}) {
        first += 4;
        const std::vector<int> sent = counting(4, first);
        std::vector<int> got(3);
        EXPECT_OK(cuMemcpy(from, address_of(sent.data()), 16));
        EXPECT_OK(is_async ? cuMemcpyAsync(to + 4, from, 12, stream) : cuMemcpy(to + 4, from, 12));
        EXPECT_OK(cuMemcpy(address_of(got.data()), to + 4, 12));
        EXPECT_EQ(got, counting(3, first));
      }
    }
  }
}

TEST_F(EveryMemory, AKernelFollowsPointersInStructsAndInMemory) {
  const struct {
    char tag;
    CUdeviceptr to;
    CUdeviceptr from;
  } job = {20, upload({0}), upload({0, 0})};
  std::vector<CUdeviceptr> all = make_all();
  all.pop_back();
  int value = 100;
  for (const CUdeviceptr source : all) {
    value += 100;
    EXPECT_OK(cuMemsetD32(source, value, 1));
    EXPECT_OK(cuMemcpyHtoD(job.from, &source, sizeof source));
    EXPECT_OK(launch(function("follow"), nullptr, char{3}, job));
    EXPECT_EQ(download(job.to)[0], value + 23);
  }
}

TEST_F(EveryMemory, APointerTellsWhatItIs) {
  const std::vector<CUdeviceptr> all = make_all();
  for (std::size_t i = 0; i < 5; ++i) {
    const CUdeviceptr inside = all[i] + 15;
    EXPECT_EQ(attribute_of<unsigned>(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE),
              i < 3 ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    EXPECT_EQ(attribute_of<unsigned>(inside, CU_POINTER_ATTRIBUTE_IS_MANAGED), i == 2 ? 1U : 0U);
    EXPECT_EQ(attribute_of<CUdeviceptr>(inside, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), all[i]);
    EXPECT_EQ(attribute_of<std::size_t>(inside, CU_POINTER_ATTRIBUTE_RANGE_SIZE), 16U);
    EXPECT_EQ(attribute_of<CUdeviceptr>(inside, CU_POINTER_ATTRIBUTE_DEVICE_POINTER), inside);
    EXPECT_EQ(attribute_of<CUcontext>(inside, CU_POINTER_ATTRIBUTE_CONTEXT),
              i == 1 ? nullptr : context);
    EXPECT_EQ(cuMemPrefetchAsync(all[i], 16, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, nullptr),
              i == 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
  }
  unsigned type = 9;
  void* values[] = {&type};
  CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  EXPECT_EQ(cuPointerGetAttribute(&type, asked, all[5]), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuPointerGetAttributes(1, &asked, values, all[5]));
  EXPECT_EQ(type, 0U);
}

TEST_F(EveryMemory, AMistakeHasItsCodeAndChangesNothing) {
  const std::vector<CUdeviceptr> all = make_all();
  const CUdeviceptr data = upload({1, 2});
  CUdeviceptr address = 0;
  int host[4] = {};
  EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAlloc(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAllocAsync(&address, SIZE_MAX, nullptr), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemcpyHtoD(data + 4, host, 8), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyHtoD(address_of(host), host, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(nullptr, data, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(data + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(data, 0, SIZE_MAX / 4 + 2), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(data + 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(all[3]), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFreeHost(reinterpret_cast<void*>(data)), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemHostRegister(reinterpret_cast<void*>(all[4] + 12), 8, 0),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  EXPECT_EQ(cuMemHostUnregister(host), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  EXPECT_EQ(download(data, 2), (std::vector{1, 2}));
  EXPECT_OK(cuMemFree(data));
  EXPECT_EQ(cuMemFree(data), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpy(address_of(host), data, 4), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, PageableMemoryIsFreeWhenAnAsynchronousCopyReturns) {
  const CUdeviceptr data = upload({0, 0});
  CUstream stream = make_stream();
  Gate gate(stream);
  std::vector<int> host = {5, 6};
  EXPECT_OK(cuMemcpyHtoDAsync(data, host.data(), 8, stream));
  host = {0, 0};
  EXPECT_OK(append(stream, data, 1));
  gate.open();
  EXPECT_OK(cuMemcpyDtoHAsync(host.data(), data, 8, stream));
  EXPECT_EQ(host, (std::vector{51, 6}));
}

TEST_F(Driver, PinnedMemoryIsReadInTheStreamsOrder) {
  const CUdeviceptr data = upload({0});
  void* pinned = nullptr;
  EXPECT_OK(cuMemHostAlloc(&pinned, 4, CU_MEMHOSTALLOC_PORTABLE));
  Gate gate(nullptr);
  EXPECT_OK(cuMemcpyHtoDAsync(data, pinned, 4, nullptr));
  *static_cast<int*>(pinned) = 8;
  gate.open();
  EXPECT_OK(cuMemFreeHost(pinned));
  EXPECT_EQ(download(data)[0], 8);
}

TEST_F(Driver, BoxesAreCopiedAndFilledWithTheirPitches) {
  // Two slices of two rows of three, from 3×4×5 to 2×3×4.
  const std::vector<int> source = counting(60);
  const CUdeviceptr target = upload(std::vector(24, -1));
  const CUDA_MEMCPY3D box = {.srcXInBytes = 8,
                             .srcY = 1,
                             .srcZ = 1,
                             .srcMemoryType = CU_MEMORYTYPE_HOST,
                             .srcHost = source.data(),
                             .srcPitch = 20,
                             .srcHeight = 4,
                             .dstXInBytes = 4,
                             .dstY = 1,
                             .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                             .dstDevice = target,
                             .dstPitch = 16,
                             .dstHeight = 3,
                             .WidthInBytes = 12,
                             .Height = 2,
                             .Depth = 2};
  EXPECT_OK(cuMemcpy3DAsync(&box, nullptr));
  EXPECT_OK(cuMemsetD2D16(target, 48, 1, 4, 2));
  std::vector expected(24, -1);
  for (int i = 0; i < 12; ++i)
    expected[i / 6 * 12 + i / 3 % 2 * 4 + i % 3 + 5] = i / 6 * 20 + i / 3 % 2 * 5 + i % 3 + 27;
  for (const int i : {0, 1, 12, 13}) expected[i] = 0x10001;
  EXPECT_EQ(download(target, 24), expected);

  std::vector<int> rows(6);
  CUDA_MEMCPY2D copy = {.srcXInBytes = 4,
                        .srcY = 1,
                        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                        .srcDevice = target,
                        .srcPitch = 16,
                        .dstMemoryType = CU_MEMORYTYPE_HOST,
                        .dstHost = rows.data(),
                        .dstPitch = 12,
                        .WidthInBytes = 8,
                        .Height = 2};
  EXPECT_OK(cuMemcpy2D(&copy));
  EXPECT_EQ(rows, (std::vector{27, 28, 0, 32, 33, 0}));
  copy.srcY = 5;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
  copy.srcY = 0;
  copy.srcXInBytes = 12;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);
  CUDA_MEMCPY3D low = box;
  low.srcZ = 0;
  low.srcY = 3;
  EXPECT_EQ(cuMemcpy3D(&low), CUDA_ERROR_INVALID_VALUE);
  copy.srcXInBytes = 0;
  copy.dstPitch = 4;
  EXPECT_EQ(cuMemcpy2D(&copy), CUDA_ERROR_INVALID_VALUE);

  CUdeviceptr pitched = 0;
  std::size_t pitch = 0;
  std::size_t bytes = 0;
  EXPECT_OK(cuMemAllocPitch(&pitched, &pitch, 513, 3, 4));
  EXPECT_OK(cuMemGetAddressRange(nullptr, &bytes, pitched));
  EXPECT_EQ((std::pair{pitch, bytes}), (std::pair<std::size_t, std::size_t>{1024, 3072}));
}

TEST_F(Driver, APoolKeepsAccountsAndFreesInTheStreamsOrder) {
  const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                     .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                     .maxSize = 1000};
  CUmemoryPool pool = nullptr;
  EXPECT_OK(cuMemPoolCreate(&pool, &properties));
  EXPECT_OK(cuDeviceSetMemPool(0, pool));
  const auto count = [&](CUmemPool_attribute attribute) {
    cuuint64_t value = 0;
    EXPECT_OK(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
  };
  const CUdeviceptr result = upload({0});
  CUstream stream = make_stream();
  CUdeviceptr scratch = 0;
  CUdeviceptr other = 0;
  Gate gate(stream);
  EXPECT_OK(cuMemAllocAsync(&scratch, 600, stream));
  EXPECT_EQ(cuMemAllocAsync(&other, 600, stream), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(count(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 600U);
  EXPECT_OK(cuMemsetD32Async(scratch, 4, 1, stream));
  EXPECT_OK(append(stream, scratch, 2));
  EXPECT_OK(cuMemcpyDtoDAsync(result, scratch, 4, stream));
  EXPECT_OK(cuMemFreeAsync(scratch, stream));
  EXPECT_OK(cuMemAllocFromPoolAsync(&other, 600, pool, make_stream()));
  EXPECT_NE(other, scratch);  // which the first stream has yet to use
  gate.open();
  EXPECT_OK(cuMemFree(other));
  EXPECT_EQ(download(result)[0], 42);
  EXPECT_EQ(count(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0U);
  EXPECT_EQ(count(CU_MEMPOOL_ATTR_USED_MEM_HIGH), 600U);

  EXPECT_OK(cuMemPoolDestroy(pool));
  EXPECT_OK(cuDeviceGetMemPool(&pool, 0));
  EXPECT_EQ(cuMemPoolDestroy(pool), CUDA_ERROR_INVALID_VALUE);  // the default one is back
}

TEST_F(Driver, ATensorMapMovesABox) {
  const CUdeviceptr out = upload(std::vector(8, 0));
  const cuuint64_t extents[] = {7, 3};
  cuuint64_t strides[] = {32};
  const cuuint32_t box[] = {4, 2};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  const auto encode = [&] {
    return cuTensorMapEncodeTiled(
        &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, reinterpret_cast<void*>(upload(counting(24))),
        extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  EXPECT_OK(encode());
  EXPECT_OK(launch(function("load_box"), nullptr, map, out));
  EXPECT_EQ(download(out, 8), (std::vector{12, 13, 14, 0, 20, 21, 22, 0}));
  EXPECT_OK(cuTensorMapReplaceAddress(&map, reinterpret_cast<void*>(upload(counting(24, 100)))));
  EXPECT_OK(launch(function("load_box"), nullptr, map, out));
  EXPECT_EQ(download(out)[0], 112);
  strides[0] = 40;
  EXPECT_EQ(encode(), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace heddle::test
