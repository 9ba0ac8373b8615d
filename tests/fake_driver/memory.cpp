// The fake driver's host memory, copies and fills. The GPU sees host memory at another address.

#include <cstring>

#include "fake_driver/books.hpp"

using namespace heddle::fake;

namespace {

Handle handle_of(const void* host) {
  const auto found =
      std::ranges::find(state.objects, host, [](const auto& entry) { return entry.second.host; });
  require(host != nullptr && found != state.objects.end(), "host memory that is not pinned");
  return found->first;
}

template <class Word>
int fill(const char* symbol, Handle to, Word word, std::size_t count, Handle stream) {
  return call_in_context(symbol, [&] {
    require(to % sizeof word == 0, "a misaligned fill");
    std::byte* bytes = find_bytes(to, count * sizeof word);
    enqueue(stream, {[=] { std::fill_n(reinterpret_cast<Word*>(bytes), count, word); }, {to}});
  });
}

}  // namespace

extern "C" {

int cuMemHostAlloc(void** start, std::size_t size, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 3 && size > 0, "host memory that is not mapped for every GPU");
    Object& object =
        state.objects[create({.kind = Kind::pinned, .bytes = std::vector(size, std::byte{0xCD})})];
    *start = object.host = object.bytes.data();
  });
}

int cuMemFreeHost(void* start) {
  return call_in_context(__func__, [&] { destroy(handle_of(start), Kind::pinned); });
}

int cuMemHostRegister_v2(std::byte* start, std::size_t size, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 3 && size > 0, "host memory that is not mapped for every GPU");
    for (const auto& [handle, other] : state.objects) {
      if (other.host != nullptr && start < other.host + other.bytes.size() &&
          other.host < start + size)
        throw Failure{712};
    }
    create({.kind = Kind::registered, .bytes = std::vector<std::byte>(size), .host = start});
  });
}

int cuMemHostUnregister(void* start) {
  return call_in_context(__func__, [&] { destroy(handle_of(start), Kind::registered); });
}

int cuMemHostGetDevicePointer_v2(Handle* address, void* start, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 0, "flags for a device pointer");
    *address = handle_of(start);
  });
}

int cuPointerGetAttribute(Handle* value, int attribute, Handle address) {
  return call_in_context(__func__, [&] {
    require(attribute == 3, "an unknown pointer attribute");
    const auto found = find_memory(address);
    if (found == state.objects.end() || found->second.device != current_device()) throw Failure{1};
    *value = address;
  });
}

int cuMemcpyAsync(Handle to, Handle from, std::size_t size, Handle stream) {
  return call_in_context(__func__, [&] {
    require(to + size <= from || from + size <= to, "a copy that overlaps");
    std::byte* target = find_bytes(to, size);
    const std::byte* source = find_bytes(from, size);
    enqueue(stream, {[=] { std::memcpy(target, source, size); }, {to, from}});
  });
}

int cuMemcpyDtoHAsync_v2(void* to, Handle from, std::size_t size, Handle stream) {
  return call_in_context(__func__, [&] {
    const std::byte* bytes = find_bytes(from, size);
    enqueue(stream, {[=] { std::memcpy(to, bytes, size); }, {from}});
  });
}

int cuMemsetD8Async(Handle to, std::uint8_t word, std::size_t count, Handle stream) {
  return fill(__func__, to, word, count, stream);
}

int cuMemsetD16Async(Handle to, std::uint16_t word, std::size_t count, Handle stream) {
  return fill(__func__, to, word, count, stream);
}

int cuMemsetD32Async(Handle to, std::uint32_t word, std::size_t count, Handle stream) {
  return fill(__func__, to, word, count, stream);
}

}  // extern "C"
