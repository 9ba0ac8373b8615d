#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/npy/array.hpp"
#include "heddle/check.hpp"
#include "heddle/stream.hpp"

namespace heddle::cli {

/// The ARGs of `heddle run`, with their arrays on the device.
class KernelArguments {
 public:
  /// Reads and uploads the inputs, and checks that the results will have somewhere to go.
  KernelArguments(Stream stream, const std::vector<std::string>& words);

  [[nodiscard]] const std::vector<Argument>& values() const { return values_; }

  /// Gives each `inout` buffer the contents of its file again.
  void restore() const;

  /// Adds what `check` finds only when the results reach the host.
  void inspect_results(std::vector<Finding>& findings) const;

  /// Saves every result, or none.
  void save() const;

 private:
  struct Result {
    std::string path;
    npy::Form form;
    AnyView buffer;
    std::optional<std::string> initial_bytes;
  };

  Argument bind(std::string_view word, const std::string& what);
  Argument bind_out(std::string_view rest, const std::string& what);
  Argument bind_inout(std::string_view rest, const std::string& what);
  [[nodiscard]] AnyView allocate(std::size_t bytes) const;
  [[nodiscard]] AnyView upload(std::string_view bytes) const;
  [[nodiscard]] std::string download(const AnyView& buffer) const;

  Stream stream_;
  std::vector<Argument> values_;
  std::vector<Result> results_;
};

}  // namespace heddle::cli
