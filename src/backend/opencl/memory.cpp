#include "backend/opencl/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <vector>

#include "backend/opencl/addresses.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

constexpr std::size_t alignment = 256;

/// Above every address of the host, so that a host pointer is never taken for a buffer's.
constexpr std::uint64_t lowest_slot = std::max(first_slot, slot_of(std::uint64_t{1} << 57));

/// Of all devices. They are taken in turn, so that a freed buffer's addresses stay unknown for
/// long.
struct Slots {
  struct Holder {
    const Context* context;
    std::weak_ptr<Buffer> buffer;
  };

  std::uint64_t take(Holder holder) {
    const std::scoped_lock lock(mutex);
    if (holders.size() > last_slot - lowest_slot)
      fail(ErrorCode::out_of_memory, fmt::format("there are {} buffers already", holders.size()));
    do {
      newest = newest == last_slot ? lowest_slot : newest + 1;
    } while (holders.contains(newest));
    holders.emplace(newest, std::move(holder));
    return newest;
  }

  ForkSafeMutex mutex;
  std::unordered_map<std::uint64_t, Holder> holders;
  std::uint64_t newest = last_slot;
};

Slots& slots() {
  static auto* const all = new Slots;  // never destroyed, for static destructors' sake
  return *all;
}

class HostMemory final : public backend::Memory {
 public:
  HostMemory(std::byte* start, bool is_borrowed) : start_(start), is_borrowed_(is_borrowed) {}
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory() override {
    if (!is_borrowed_) std::free(start_);
  }

  [[nodiscard]] std::uint64_t address() const override {
    return reinterpret_cast<std::uint64_t>(start_);
  }
  [[nodiscard]] std::byte* host_address() const override { return start_; }
  [[nodiscard]] bool is_borrowed() const { return is_borrowed_; }

 private:
  std::byte* start_;
  bool is_borrowed_;
};

}  // namespace

Buffer::Buffer(Context& context, std::size_t bytes) : context_(context), bytes_(bytes) {
  const Description& device = context.description();
  const auto refuse = [&](std::string_view reason, std::size_t limit) {
    fail(ErrorCode::out_of_memory, fmt::format("cannot allocate {} bytes on {}, which {} {}", bytes,
                                               context.info().id, reason, limit));
  };
  if (bytes > device.buffer_bytes) refuse("allows one buffer at most", device.buffer_bytes);
  std::size_t before = context.allocated_bytes();
  do {
    if (before + bytes > device.global_bytes) refuse("has only", device.global_bytes - before);
  } while (!context.allocated_bytes().compare_exchange_weak(before, before + bytes));
}

Buffer::~Buffer() {
  context_.allocated_bytes() -= bytes_;
  const std::scoped_lock lock(slots().mutex);
  slots().holders.erase(slot_);
}

std::shared_ptr<Buffer> Buffer::make(Context& context, std::size_t bytes,
                                     const Initialiser& initialise) {
  std::shared_ptr<Buffer> buffer(new Buffer(context, bytes));
  buffer->slot_ = slots().take({&context, buffer});
  // An atomic on the last byte works on its whole word.
  const std::size_t room = round_up(bytes, 16);
  std::vector<std::byte> contents(initialise ? room : 0);
  if (initialise) initialise(buffer->address(), contents.data());
  buffer->memory_ = context.make_memory(room, initialise ? contents.data() : nullptr);
  return buffer;
}

std::shared_ptr<Buffer> Buffer::at(const Context& context, std::uint64_t address) {
  const std::scoped_lock lock(slots().mutex);
  const auto found = slots().holders.find(slot_of(address));
  if (found == slots().holders.end() || found->second.context != &context) return nullptr;
  return found->second.buffer.lock();
}

std::uint64_t Buffer::address() const { return start_of_slot(slot_); }

std::shared_ptr<backend::Memory> allocate_on_host(std::size_t bytes) {
  void* start = bytes < start_of_slot(0) ? std::aligned_alloc(alignment, round_up(bytes, alignment))
                                         : nullptr;
  if (start == nullptr)
    fail(ErrorCode::out_of_memory, fmt::format("cannot allocate {} bytes on the host", bytes));
  return std::make_shared<HostMemory>(static_cast<std::byte*>(start), false);
}

std::shared_ptr<backend::Memory> borrow_from_host(std::byte* start) {
  return std::make_shared<HostMemory>(start, true);
}

bool is_borrowed_from_host(const backend::Memory& memory) {
  const auto* on_host = dynamic_cast<const HostMemory*>(&memory);
  return on_host != nullptr && on_host->is_borrowed();
}

std::shared_ptr<backend::Memory> adopt_memory(const Context& context, std::uint64_t address,
                                              std::size_t bytes) {
  std::shared_ptr<Buffer> buffer = Buffer::at(context, address);
  if (!buffer || address < buffer->address() ||
      address + bytes > buffer->address() + buffer->bytes()) {
    fail(ErrorCode::invalid_argument,
         fmt::format("no buffer of {} has {} bytes at {:#x}", context.info().id, bytes, address),
         {.remedy = "For ordinary host memory, use HostBuffer::borrow."});
  }
  return std::make_shared<backend::BorrowedMemory>(address, std::move(buffer));
}

}  // namespace heddle::opencl
