#pragma once

#include <optional>
#include <string>

#include "cli/keys.hpp"
#include "cli/npy/numbers.hpp"

namespace heddle::cli {

/// The arguments of `heddle call`: its array files on the device, and a buffer for the result.
class CallArguments {
 public:
  CallArguments(Stream stream, const Keys& keys);

  [[nodiscard]] const ops::Bindings& bindings() const { return bindings_; }

  /// Gives an array that is updated its first contents again.
  void restore() const;
  [[nodiscard]] npy::Numbers download_result() const;

 private:
  [[nodiscard]] npy::Numbers read(const ArrayKey& key);
  [[nodiscard]] AnyView upload(const npy::Numbers& numbers) const;
  void allocate_result(const ops::Parameter& written);

  Stream stream_;
  ops::Operation operation_;
  ops::Bindings bindings_;
  std::optional<ElementType> wanted_type_;
  bool has_bf16_files_ = false;  // else a result in bf16 is saved as the float32 that equals it
  std::optional<AnyView> result_;
  std::optional<std::string> initial_bytes_;
};

}  // namespace heddle::cli
