#pragma once

// One function for each command, in a file of its name. `main.cpp` spells the options.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/status.hpp"
#include "heddle/dim3.hpp"

namespace heddle {
class Device;
}  // namespace heddle

namespace heddle::cli {

struct DevicesOptions {
  bool json = false;
};
Status devices(const DevicesOptions& options);

struct DemoOptions {
  std::optional<std::string> name;
  std::optional<std::string> png;
};
Status demo(const Device& device, const DemoOptions& options);

/// How to compile a `.cu` file.
struct CudaFlags {
  std::optional<std::string> architecture;
  std::vector<std::string> defines;
  std::vector<std::string> include_paths;
  std::vector<std::string> options;

  bool operator==(const CudaFlags&) const = default;
};

struct CompileOptions {
  std::string file;
  std::vector<std::string> names;
  std::optional<std::string> output;
  CudaFlags cuda;
};
Status compile(const CompileOptions& options);

struct CacheOptions {
  bool clear = false;
};
Status cache(const CacheOptions& options);

struct RunOptions {
  std::string file;
  std::vector<std::string> arguments;
  std::optional<std::string> kernel;
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;
  bool cooperative = false;
  CudaFlags cuda;
  std::optional<double> timeout_seconds;
  std::optional<std::size_t> repeat;
  bool interpret = false;
  bool profile = false;
  bool explain = false;
  bool json = false;
};
Status run(const Device& device, const RunOptions& options);

/// An operation of the library, and its KEY=VALUE words.
struct OperationWords {
  std::string operation;
  std::vector<std::string> words;
};

struct CallOptions : OperationWords {
  std::string output;
  std::optional<std::size_t> repeat;
  bool json = false;
};
Status call(const Device& device, const CallOptions& options);

struct EmitOptions : OperationWords {
  std::string architecture = "sm_80";
  std::optional<std::string> output;
};
Status emit(const EmitOptions& options);

struct TuneOptions : OperationWords {
  std::optional<double> seconds;
  bool json = false;
};
Status tune(const Device& device, const TuneOptions& options);

struct ExecOptions {
  std::vector<std::string> words;  ///< the program and its arguments
  std::optional<std::string> device;
  std::optional<std::string> architecture;
};
/// Also gives any status of the program's own.
Status exec(const ExecOptions& options);

Status verify(const std::string& file);

}  // namespace heddle::cli
