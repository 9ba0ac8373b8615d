#pragma once

// What copies and fills share.

#include <memory>
#include <optional>

#include "backend/backend.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {

/// Bytes of the library's own, which a queued command reads.
class Staging final : public backend::Memory {
 public:
  explicit Staging(std::size_t bytes) : bytes_(new std::byte[bytes]) {}

  [[nodiscard]] std::uint64_t address() const override {
    return reinterpret_cast<std::uint64_t>(bytes_.get());
  }
  [[nodiscard]] std::byte* host_address() const override { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

/// The stream of a call whose name ends in `Async`; none for the other kind.
using AsyncStream = std::optional<StreamHandle>;

/// `count * step + rest`. Refuses where that overflows.
[[nodiscard]] inline std::size_t stride_sum(std::size_t count, std::size_t step, std::size_t rest) {
  std::size_t sum = 0;
  require(!__builtin_mul_overflow(count, step, &sum) && !__builtin_add_overflow(sum, rest, &sum),
          "a size is too large");
  return sum;
}

}  // namespace heddle::libcuda
