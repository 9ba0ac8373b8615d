#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "heddle/location.hpp"

namespace heddle {

enum class ErrorCode {
  // InputError
  invalid_ptx,
  invalid_source,  ///< CUDA C++ that does not compile
  invalid_kernel,  ///< a mistake made while tracing or building
  invalid_argument,
  invalid_launch,
  invalid_file,
  not_found,
  unsupported,
  limit_exceeded,
  // UnavailableError
  device_unavailable,
  library_unavailable,
  out_of_memory,
  // KernelError
  illegal_address,
  trap,
  assertion,
  deadlock,
  time_limit,
  kernel_failed,
  // InternalError
  internal,
};

/// What an error says besides its cause.
struct ErrorDetails {
  Location location;
  std::string remedy;
  std::string log;  ///< a compiler's output, where there is one
};

/// The base of everything that Heddle throws. `what()` is `location: cause. remedy`, and the log.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string cause, ErrorDetails details = {});

  [[nodiscard]] ErrorCode code() const noexcept;
  [[nodiscard]] const std::string& cause() const noexcept;
  [[nodiscard]] const Location& location() const noexcept;
  [[nodiscard]] const std::string& remedy() const noexcept;
  [[nodiscard]] const std::string& log() const noexcept;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;  // shared, so that copying an exception cannot throw
};

/// The caller's source, PTX, arguments or launch shape are wrong. Nothing has run.
class InputError : public Error {
  using Error::Error;
};

/// A device, a library or memory is not available.
class UnavailableError : public Error {
  using Error::Error;
};

/// A kernel failed while it ran.
class KernelError : public Error {
  using Error::Error;
};

/// A fault in Heddle itself.
class InternalError : public Error {
  using Error::Error;
};

}  // namespace heddle
