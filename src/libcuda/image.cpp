#include "libcuda/image.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/source_text.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/messages.hpp"
#include "ptx/partial_module.hpp"

namespace heddle::libcuda {
namespace {

constexpr int newest_major_version = 9;

/// The answers that a program has asked for with its options.
class Answers {
 public:
  explicit Answers(const JitOptions& given) : given_(given) {
    require(given.count == 0 || (given.options != nullptr && given.values != nullptr),
            "the options or their values are null");
    for (unsigned i = 0; i < given.count; ++i)
      require(given.options[i] < JitOption::num_options, "there is no such option");
    if (value_of(JitOption::global_symbol_names) != nullptr)
      refuse_unsupported("with symbols of the host");
  }

  void succeed() const { static_cast<void>(finish("")); }

  /// Where the program takes no log, the reason goes to standard error.
  [[noreturn]] void fail(Result result, const std::string& reason) const {
    if (!finish(reason) || result == Result::no_binary_for_gpu) say_once(reason);
    refuse(result, reason);
  }

 private:
  [[nodiscard]] void** value_of(JitOption option) const {
    const JitOption* found = std::find(given_.options, given_.options + given_.count, option);
    const auto index = static_cast<unsigned>(found - given_.options);
    return index == given_.count ? nullptr : given_.values + index;
  }

  /// A size stands in the place of its pointer, and is replaced by the length of the text.
  bool write_log(JitOption buffer_option, JitOption size_option, std::string_view text) const {
    void** const buffer = value_of(buffer_option);
    void** const size = value_of(size_option);
    if (buffer == nullptr || *buffer == nullptr || size == nullptr) return false;
    const auto room = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(*size));
    if (room == 0) return false;
    const std::size_t length = text.copy(static_cast<char*>(*buffer), room - 1);
    static_cast<char*>(*buffer)[length] = '\0';
    *size = reinterpret_cast<void*>(length);
    return true;
  }

  [[nodiscard]] bool finish(std::string_view errors) const {
    using enum JitOption;
    if (void** const time = value_of(wall_time)) {
      const float milliseconds =
          std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - start_)
              .count();
      std::memcpy(static_cast<void*>(time), &milliseconds, sizeof milliseconds);
    }
    write_log(info_log_buffer, info_log_buffer_size_bytes, "");
    return write_log(error_log_buffer, error_log_buffer_size_bytes, errors);
  }

  JitOptions given_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// An ELF file, a fat binary or its wrapper, an archive, or LLVM's bitcode.
bool is_binary(std::string_view image) {
  constexpr std::array signatures = {"\177ELF", "\x50\xED\x55\xBA", "\xB1\x43\x62\x46",
                                     "!<arch>", "BC\xC0\xDE",       "\xED\x43\x4E\x7F"};
  return std::ranges::any_of(signatures, [&](const char* one) { return image.starts_with(one); });
}

/// A suffix ties a target to one architecture, or to one family.
bool runs_on(ptx::Target target, int architecture) {
  return target.number <= architecture && (target.suffix != 'a' || target.number == architecture) &&
         (target.suffix != 'f' || target.number / 10 == architecture / 10);
}

/// A kernel that is valid but needs a GPU is refused only when it is asked for.
void check_every_function(const ptx::FunctionFaults& faults) {
  for (const auto& [name, fault] : faults) {
    if (fault.code() != ErrorCode::unsupported) throw InputError(fault);
  }
}

std::vector<std::string> variables_of(const ptx::Module& module) {
  std::vector<std::string> names;
  for (const ptx::Variable& variable : module.variables) {
    const bool is_in_memory =
        variable.space == ptx::Space::global || variable.space == ptx::Space::constant;
    if (is_in_memory && variable.linkage != ptx::Linkage::external) names.push_back(variable.name);
  }
  return names;
}

}  // namespace

Program program_at(const void* image) {
  return Program(&at(static_cast<const char*>(image)), std::string(unnamed_file));
}

Program program_in_file(const char* path) {
  const std::optional<std::string> text = read_text(&at(path));
  if (!text) refuse(Result::file_not_found, fmt::format("cannot read {}", path));
  return Program(text->substr(0, text->find('\0')), path);
}

std::string describe(const Error& error) {
  const Location& place = error.location();
  return fmt::format("{}{}; error: {}{}{}", place.file.empty() ? unnamed_file : place.file,
                     place.line > 0 ? fmt::format(", line {}", place.line) : "", error.cause(),
                     error.remedy().empty() ? "" : ". ", error.remedy());
}

LoadedImage load_image(const Program& program, const JitOptions& options) {
  const int architecture = driver().settings.architecture;
  const Answers answers(options);
  if (is_binary(program.ptx())) {
    answers.fail(
        Result::no_binary_for_gpu,
        fmt::format("a cubin or other binary image was refused: only PTX text runs here. Make that "
                    "with 'nvcc -ptx -arch=compute_{0}', or with NVRTC's nvrtcGetPTX and "
                    "--gpu-architecture=compute_{0}.",
                    architecture));
  }
  if (program.ptx().find(".version") == std::string::npos) {
    answers.fail(Result::invalid_image,
                 fmt::format("{}; error: this is not PTX: it has no '.version'", program.file()));
  }
  try {
    const ptx::Outline outline = ptx::outline(program.ptx(), program.file());
    const ptx::Target target = outline.target;
    // A newer minor version only adds instructions, and each of those is refused by itself.
    if (outline.version.major > newest_major_version) {
      answers.fail(
          Result::unsupported_ptx_version,
          fmt::format("{}; error: PTX {} is too new", program.file(), outline.version.to_string()));
    }
    if (!runs_on(target, architecture)) {
      answers.fail(Result::invalid_ptx,
                   fmt::format("{0}; error: the PTX is for {1}, and the device is sm_{2}. Make it "
                               "for sm_{2}, or give 'heddle exec' --arch sm_{3}.",
                               program.file(), target.to_string(), architecture, target.number));
    }
    const ptx::PartialModule parsed = ptx::parse_partly(program.ptx(), program.file());
    check_every_function(parsed.faults);
    std::vector<std::string> variables = variables_of(parsed.module);
    LoadedImage loaded = {driver().device.load(program), target.number, std::move(variables)};
    answers.succeed();
    return loaded;
  } catch (const InputError& error) {
    answers.fail(
        error.code() == ErrorCode::unsupported ? Result::not_supported : Result::invalid_ptx,
        describe(error));
  }
}

}  // namespace heddle::libcuda
