#include "nvrtc/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <type_traits>

#include "base/fail.hpp"
#include "base/shared_library.hpp"

namespace heddle::nvrtc {
namespace {

constexpr int oldest_version = 12000;

void check(Result result, const std::string& log = "") {
  switch (result) {
    case Result::success: return;
    case Result::out_of_memory: fail(ErrorCode::out_of_memory, "NVRTC ran out of memory");
    case Result::invalid_option:
      fail(ErrorCode::invalid_argument, "NVRTC does not accept these options", {.log = log});
    case Result::builtin_operation_failure:
      fail(ErrorCode::library_unavailable, "NVRTC could not load its library of builtins",
           {.remedy = "Keep libnvrtc-builtins beside libnvrtc.", .log = log});
    default:
      fail(ErrorCode::library_unavailable,
           fmt::format("NVRTC failed with code {}", static_cast<unsigned>(result)), {.log = log});
  }
}

std::string bytes_of(ProgramHandle program, Result (*get_size)(ProgramHandle, std::size_t*),
                     Result (*get)(ProgramHandle, char*)) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) check(get(program, bytes.data()));
  return bytes;
}

std::string without_nul(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

}  // namespace

Library Library::load(const std::filesystem::path& file) {
  const SharedLibrary shared = SharedLibrary::open(file);
  const ErrorDetails details = {.remedy = "Set HEDDLE_NVRTC to libnvrtc of CUDA 12 or later."};
  Library library;
  const auto resolve = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(shared.find(symbol));
    if (function != nullptr) return;
    fail(ErrorCode::library_unavailable, fmt::format("{} lacks {}", file.string(), symbol),
         details);
  };
#define HEDDLE_NVRTC_FUNCTION(name, parameters) resolve(library.name, #name);
#include "nvrtc/api.def"
#undef HEDDLE_NVRTC_FUNCTION

  int major = 0;
  int minor = 0;
  check(library.nvrtcVersion(&major, &minor));
  library.version = 1000 * major + 10 * minor;
  if (library.version < oldest_version) {
    fail(ErrorCode::library_unavailable, fmt::format("{} is {}", file.string(), library.name()),
         details);
  }
  int count = 0;
  check(library.nvrtcGetNumSupportedArchs(&count));
  library.architectures.resize(count);
  check(library.nvrtcGetSupportedArchs(library.architectures.data()));

  // NVRTC asks for this by its bare name, which the loader knows only once it has been opened.
  const auto builtins =
      file.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  if (std::error_code ignored; exists(builtins, ignored)) (void)SharedLibrary::open(builtins);
  return library;
}

std::string Library::name() const {
  return fmt::format("NVRTC {}.{}", version / 1000, version % 1000 / 10);
}

Compiled Library::compile(const Request& request, const std::map<std::string, std::string>& headers,
                          const std::vector<std::string>& flags) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [header, text] : headers) {
    names.push_back(header.c_str());
    texts.push_back(text.c_str());
  }
  std::vector<const char*> words(flags.size());
  std::ranges::transform(flags, words.begin(),
                         [](const std::string& flag) { return flag.c_str(); });

  ProgramHandle program = nullptr;
  check(nvrtcCreateProgram(&program, request.source.c_str(), request.file.c_str(),
                           static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<ProgramHandle, Result (*)(ProgramHandle*)> owner(&program,
                                                                         nvrtcDestroyProgram);
  for (const std::string& expression : request.names) {
    check(nvrtcAddNameExpression(program, expression.c_str()));
  }
  const Result result = nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());

  Compiled compiled;
  compiled.output.log = without_nul(bytes_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  if (result == Result::compilation) return compiled;
  check(result, compiled.output.log);
  compiled.ptx = without_nul(bytes_of(program, nvrtcGetPTXSize, nvrtcGetPTX));
  if (compiled.ptx.empty()) {
    fail(ErrorCode::invalid_argument, "with these options, NVRTC gives no PTX",
         {.log = compiled.output.log});
  }
  compiled.output.cubin = bytes_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  for (const std::string& expression : request.names) {
    const char* lowered = nullptr;
    check(nvrtcGetLoweredName(program, expression.c_str(), &lowered));
    compiled.output.lowered_names[expression] = lowered;
  }
  compiled.succeeded = true;
  return compiled;
}

}  // namespace heddle::nvrtc
