#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {

/// Owns an open file. It takes what `open` returns, failure included.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  /// All that is left. After a failure, `errno` tells why.
  [[nodiscard]] std::optional<std::string> read() const;
  [[nodiscard]] bool write(std::string_view bytes) const;

 private:
  int number_;
};

}  // namespace heddle
