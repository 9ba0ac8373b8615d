#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "workloads.hpp"

namespace heddle::bench {

struct SideInfo {
  std::string device;
  std::string version;
  int threads = 0;  ///< or multiprocessors
  bool has_sm_80 = false;
};

/// One side of the comparison: a runtime that holds one kernel and its arguments at a time.
class Side {
 public:
  virtual ~Side() = default;

  [[nodiscard]] virtual SideInfo info() const = 0;
  /// Of the files that `build` takes: `.ptx` or `.cl`.
  [[nodiscard]] virtual std::string_view extension() const = 0;

  // These append an argument.
  virtual void add_number(Number number) = 0;
  virtual void add_buffer(std::size_t bytes) = 0;

  // These take the position of a buffer among the arguments, and wait for the copy.
  virtual void upload(std::size_t argument, std::span<const std::byte> from) = 0;
  virtual void download(std::size_t argument, std::span<std::byte> to) = 0;

  /// Builds a kernel for the arguments so far, and says how it will run, if that is known.
  virtual std::string build(const std::string& source, const std::string& name, Extent block) = 0;
  virtual void launch_and_wait(Extent grid, Extent block) = 0;
};

struct SideOptions {
  std::optional<std::string> device;
  int gang_width = 0;
};

/// Each worker program defines this for its own side.
[[nodiscard]] std::unique_ptr<Side> make_side(const SideOptions& options);

}  // namespace heddle::bench
