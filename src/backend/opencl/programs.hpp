#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "backend/opencl/context.hpp"

namespace heddle::opencl {

/// Builds OpenCL C for one device, or finds it built: in this process, or in the disk cache.
class Programs {
 public:
  explicit Programs(Context& context) : context_(context) {}

  /// A new kernel object, of the source's `entry_name`. `title` is for messages and dumps.
  [[nodiscard]] OwnedKernel make_kernel(std::string_view source, std::string_view title);

 private:
  using Shared = std::shared_ptr<_cl_program>;

  [[nodiscard]] Shared find_recent(const std::string& digest);
  void keep_recent(std::string digest, Shared program);

  Context& context_;
  ForkSafeMutex mutex_;
  std::deque<std::pair<std::string, Shared>> recent_;  // by digest, the newest first
};

}  // namespace heddle::opencl
