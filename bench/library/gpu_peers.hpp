#pragma once

// NVIDIA's libraries, loaded at run time where they are. They use Heddle's stream and buffers.

#include <memory>
#include <string>
#include <vector>

#include "contest.hpp"

namespace heddle::bench {

/// Where one is empty, it is looked for, but only for a GPU.
struct PeerFiles {
  std::string cublas;
  std::string cufft;
  std::string cub;
};

/// Not so for a `cuda` device that is Heddle's own driver library.
[[nodiscard]] bool is_gpu(const Stream& stream);

class GpuPeers {
 public:
  GpuPeers(const Stream& stream, const PeerFiles& files);
  ~GpuPeers();

  /// A Markdown list: each peer's version, or why it is lacking.
  [[nodiscard]] std::string describe() const;

  // Each gives nothing where its library is lacking.
  [[nodiscard]] std::vector<Contender> cublas(const Problem& problem) const;
  [[nodiscard]] std::vector<Contender> cufft(const Problem& problem) const;
  [[nodiscard]] std::vector<Contender> cub(const Problem& problem) const;
  [[nodiscard]] std::vector<Contender> device_copy(const Problem& problem) const;
  /// `cuLaunchKernel` of one thread, with the output as its argument.
  [[nodiscard]] std::vector<Contender> raw_launch(const AnyKernel& kernel,
                                                  const Problem& problem) const;

 private:
  struct Libraries;

  Stream stream_;
  void* native_stream_;
  std::unique_ptr<Libraries> libraries_;
};

}  // namespace heddle::bench
