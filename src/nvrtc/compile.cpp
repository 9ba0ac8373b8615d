#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/disk_cache.hpp"
#include "heddle/cuda_program.hpp"
#include "nvrtc/cache_entry.hpp"
#include "nvrtc/fall_back.hpp"
#include "nvrtc/library.hpp"
#include "nvrtc/log.hpp"
#include "nvrtc/nvcc.hpp"
#include "nvrtc/scan_includes.hpp"
#include "nvrtc/standard_headers.hpp"
#include "nvrtc/target.hpp"
#include "nvrtc/text.hpp"
#include "nvrtc/toolkit_integers.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

std::string working_folder() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

/// As any compiler does with its own folders. Left in, they would be scanned as the user's.
void drop_system_folders(std::vector<std::string>& paths, const Toolkit& toolkit) {
  std::erase_if(paths, [&](const fs::path& path) {
    const auto is_same = [&](const fs::path& folder) {
      std::error_code ignored;
      return fs::equivalent(path, folder, ignored);
    };
    return is_same("/usr/include") || std::ranges::any_of(toolkit.include_folders, is_same);
  });
}

void add_line_information(Request& request) {
  const auto gives_it = [](const std::string& option) {
    return option == "-G" || option == "--device-debug" || option == "-lineinfo" ||
           option == "--generate-line-info";
  };
  if (request.line_information && std::ranges::none_of(request.options, gives_it)) {
    request.options.emplace_back("-lineinfo");
  }
}

/// Precompiled headers and timing reports are files that no key covers.
bool touches_other_files(const std::string& option) {
  return contains(option, "-pch") || contains(option, "-time") || contains(option, "-optf") ||
         contains(option, "--options-file");
}

/// One source on its way to one destination.
class Compilation {
 public:
  Compilation(Request request, const Destination& destination)
      : request_(std::move(request)),
        destination_(destination),
        toolkit_(Toolkit::find(destination.prefers_older_toolkit())) {
    drop_system_folders(request_.include_paths, toolkit_);
    add_line_information(request_);
    includes_ = scan_includes(request_, toolkit_);
  }

  Compiled run() const {
    const DiskCache cache = DiskCache::from_environment();
    const bool is_cacheable =
        includes_.is_cacheable && std::ranges::none_of(request_.options, touches_other_files);
    CacheKey key = cache_key();
    if (auto hit = is_cacheable ? find_compiled(cache, key) : std::nullopt) return std::move(*hit);

    const std::optional<fs::path> nvcc = toolkit_.find_nvcc();
    const CacheKey nvcc_key =
        CacheKey(key).add(nvcc ? identity_of_nvcc(*nvcc) : "").add(working_folder());
    if (auto hit = is_cacheable ? find_compiled(cache, nvcc_key) : std::nullopt) {
      return std::move(*hit);
    }

    const Library library = Library::load(toolkit_.library);
    const std::string architecture = choose_architecture(destination_, library);
    Compiled compiled = with_nvrtc(library, architecture);
    if (!compiled.succeeded) {
      compiled = fall_back_on_nvcc(nvcc, request_, toolkit_, architecture, compiled.output.log);
      key = nvcc_key;
    }
    lower_version_for_driver(compiled.ptx, destination_.driver_version);
    // A header that was saved meanwhile would put the new code under the old key.
    if (is_cacheable && scan_includes(request_, toolkit_).digest == includes_.digest) {
      store_compiled(cache, key, compiled);
    }
    return compiled;
  }

 private:
  [[nodiscard]] CacheKey cache_key() const {
    CacheKey key("cuda");
    key.add(toolkit_.identity()).add(includes_.digest).add(request_.file).add(request_.source);
    key.add(destination_.target.to_string()).add(destination_.is_exact);
    key.add(destination_.wants_cubin).add(destination_.driver_version);
    for (const auto* list : {&request_.names, &request_.defines, &request_.undefines,
                             &request_.include_paths, &request_.pre_includes, &request_.options}) {
      key.add(std::ssize(*list));
      for (const std::string& word : *list) key.add(word);
    }
    // Line information has the paths of headers as they are seen from here.
    key.add(includes_.has_user_files ? working_folder() : "");
    for (const auto& [name, text] : request_.headers) key.add(name).add(text);
    return key;
  }

  [[nodiscard]] std::vector<std::string> flags_for(const Library& library,
                                                   const std::string& architecture) const {
    std::vector<std::string> flags = request_.options;
    const auto add_each = [&](std::string_view flag, const auto& values) {
      for (const auto& value : values) flags.push_back(std::string(flag) + std::string(value));
    };
    const auto add_default = [&](std::string_view name, std::string_view value) {
      const auto is_given = [&](const std::string& flag) { return contains(flag, name); };
      if (std::ranges::none_of(flags, is_given)) flags.push_back(fmt::format("-{}{}", name, value));
    };
    add_default("-device-int128", "");
    if (library.version >= 12090) {
      // NVRTC's own cache starts the driver, after which a process cannot fork.
      add_default("-no-cache", "");
      // Else the names in an unnamed namespace differ from run to run.
      add_default("-frandom-seed", "=1");
    }
    flags.push_back("--gpu-architecture=" + architecture);
    add_each("--define-macro=", request_.defines);
    add_each("--undefine-macro=", request_.undefines);
    add_each("--pre-include=", request_.pre_includes);
    add_each("--include-path=", request_.include_paths);
    add_each("--include-path=", toolkit_.include_folders);
    return flags;
  }

  [[nodiscard]] Compiled attempt(const Library& library, const std::string& architecture,
                                 Integers integers) const {
    std::map<std::string, std::string> headers = request_.headers;
    headers.insert(includes_.replacements.begin(), includes_.replacements.end());
    if (integers == Integers::host) headers.merge(headers_with_host_integers(request_, toolkit_));
    for (const auto& [name, text] : standard_headers(integers)) {
      if (!includes_.user_names.contains(name)) headers.emplace(name, text);
    }
    std::vector<std::string> flags = flags_for(library, architecture);
    Compiled compiled = library.compile(request_, headers, flags);

    // Code for nvcc uses `INFINITY` and `uint32_t` unasked, and code for NVRTC defines its own.
    const std::vector<Diagnostic> errors = errors_in(compiled.output.log);
    if (!compiled.succeeded && std::ranges::any_of(errors, is_about_missing_declaration) &&
        std::ranges::none_of(errors, is_about_host_code)) {
      flags.insert(flags.begin(), fmt::format("--pre-include={}", implicit_header));
      Compiled second = library.compile(request_, headers, flags);
      const std::vector<Diagnostic> left = errors_in(second.output.log);
      if (second.succeeded || (!left.empty() && std::ranges::count(errors, left.front()) > 0)) {
        compiled = std::move(second);
      }
    }
    return compiled;
  }

  [[nodiscard]] Compiled with_nvrtc(const Library& library, const std::string& architecture) const {
    Compiled compiled = attempt(library, architecture, Integers::host);
    // Code for NVRTC may count on `uint64_t` being `unsigned long long`.
    const std::vector<Diagnostic> errors = errors_in(compiled.output.log);
    if (!compiled.succeeded && may_be_about_integers(compiled.output.log) &&
        std::ranges::none_of(errors, is_about_host_code) &&
        std::ranges::none_of(errors, is_about_missing_header)) {
      Compiled second = attempt(library, architecture, Integers::nvrtc);
      if (second.succeeded || errors_in(second.output.log).size() < errors.size()) {
        compiled = std::move(second);
      }
    }
    compiled.output.log = without_agreed_macros(compiled.output.log);
    // NVRTC puts the working folder before each name, also of a source that is no file.
    if (fs::path(request_.file).is_relative() && working_folder().size() > 1) {
      replace_all(compiled.ptx, fmt::format(" \"{}/", escaped(working_folder())), " \"");
    }
    return compiled;
  }

  /// As a string of PTX has it.
  static std::string escaped(std::string_view text) {
    std::string result;
    for (const unsigned char c : text) {
      if (c == '"' || c == '\\') result += '\\';
      result += c < 0x7f ? fmt::format("{:c}", c) : fmt::format("\\{:03o}", c);
    }
    return result;
  }

  Request request_;
  Destination destination_;
  Toolkit toolkit_;
  Includes includes_;
};

Program compile(Request request, const Destination& destination) {
  std::string file = request.file + ".ptx";
  std::map<std::string, std::string> sources = request.headers;
  sources[request.file] = request.source;
  Compiled compiled = Compilation(std::move(request), destination).run();
  compiled.output.sources = std::move(sources);
  return Program(std::move(compiled.ptx), std::move(file), std::move(compiled.output));
}

}  // namespace
}  // namespace heddle::nvrtc

namespace heddle {

CudaProgram compile_cuda(std::string source, CudaOptions options) {
  return {std::move(source), std::move(options)};
}

Program CudaProgram::compile(const DeviceInfo& device) const {
  nvrtc::Request request = nvrtc::make_request(source_, options_);
  const auto destination = nvrtc::Destination::of(device, request.architecture);
  return nvrtc::compile(std::move(request), destination);
}

Program CudaProgram::compile(std::string_view architecture) const {
  return nvrtc::compile(nvrtc::make_request(source_, options_),
                        nvrtc::Destination::named(architecture));
}

}  // namespace heddle
