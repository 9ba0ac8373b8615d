#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

namespace heddle {

/// What a compiler gives besides PTX.
struct CompilerOutput {
  /// From a name expression, such as `scale<float>`, to the name of the kernel or variable in PTX.
  std::map<std::string, std::string, std::less<>> lowered_names;
  std::string log;
  std::string cubin;  ///< machine code for one kind of GPU, which `cuda` prefers to the PTX
  std::map<std::string, std::string> sources;  ///< by file name, so that messages can quote lines
};

/// PTX text that a device can load.
class Program {
 public:
  /// `file` is the name that errors give for the text, which may be UTF-16 with a byte order mark.
  explicit Program(std::string ptx, std::string file = "<ptx>", CompilerOutput output = {});

  [[nodiscard]] const std::string& ptx() const { return ptx_; }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const CompilerOutput& compiler_output() const { return output_; }

 private:
  std::string ptx_;
  std::string file_;
  CompilerOutput output_;
};

/// A program of one kernel whose C++ parameter types are known, as `trace` makes it. A parameter
/// is a number, or a pointer such as `const float*`. Loading it gives a `Kernel<Parameters...>`.
template <class... Parameters>
class KernelProgram : public Program {
 public:
  KernelProgram(std::string ptx, std::string name)
      : Program(std::move(ptx), name + ".ptx"), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

}  // namespace heddle
