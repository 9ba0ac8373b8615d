#include "nvrtc/nvcc.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/source_text.hpp"
#include "base/subprocess.hpp"
#include "nvrtc/text.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::nvrtc {
namespace {

namespace fs = std::filesystem;

/// The start of the names of variables that hold the address of each name expression.
constexpr std::string_view probe = "heddle_name_expression_";

std::optional<std::string> read(const fs::path& file) {
  return Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).read();
}

void write(const fs::path& file, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  if (Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).write(text)) return;
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::invalid_file, fmt::format("cannot write {}: {}", file.string(), reason));
}

/// nvcc splits its arguments at commas and hands them to a shell.
bool survives_nvcc(std::string_view word) {
  return word.find_first_of(" \t\"'`$\\,;&|<>(){}[]*?!#~") == npos;
}

class Command {
 public:
  Command(const fs::path& nvcc, const Request& request, const std::string& architecture)
      : request_(request),
        words_{nvcc,
               "-ptx",
               "-arch=" + architecture,
               "--expt-relaxed-constexpr",
               "--extended-lambda",
               "-Wno-deprecated-gpu-targets"} {
    for (const std::string& option : request.options) {
      if (!survives_nvcc(option)) {
        fail(ErrorCode::invalid_argument,
             fmt::format("the source needs nvcc, which cannot be given the option '{}'", option));
      }
      words_.push_back(option);
    }
    if (!request.headers.empty()) add_headers();
    for (const std::string& path : request.include_paths) words_.push_back("-I" + folder(path));
    write(work_ / "unit/unit.cu", macros() + source() + probes());
    words_.insert(words_.end(),
                  {work_ / "unit/unit.cu", "-o", work_ / "ptx", "-MD", "-MF", work_ / "inputs"});
  }

  Compiled run() {
    const bool ended_well = run_subprocess(words_, work_ / "log");
    const std::optional<std::string> ptx = read(work_ / "ptx");
    Compiled compiled{.succeeded = ended_well && ptx, .ptx = ptx.value_or("")};
    compiled.output.log = read(work_ / "log").value_or("");
    if (!compiled.succeeded) return compiled;
    take_probes(compiled);
    add_inputs(read(work_ / "inputs").value_or(""), compiled);
    return compiled;
  }

 private:
  /// The folder itself, or a link to it that has a plain name.
  std::string folder(const fs::path& path) {
    if (survives_nvcc(path.native())) return path;
    const fs::path link = work_ / fmt::format("folder{}", words_.size());
    std::error_code ignored;
    fs::create_directory_symlink(fs::absolute(path), link, ignored);
    return link;
  }

  void add_headers() {
    for (const auto& [name, text] : request_.headers) {
      const fs::path below = fs::path(name).lexically_normal();
      if (below.is_absolute() || *below.begin() == "..") {
        fail(ErrorCode::unsupported,
             fmt::format("the source needs nvcc, which cannot be given a header named '{}'", name),
             {.remedy = "Give it a relative name without '..'."});
      }
      write(work_ / "unit/headers" / below, line_directive(name) + text + "\n");
    }
    words_.insert(words_.end(), {"-I" + (work_ / "unit/headers").string(), "-Xcompiler",
                                 "-iquote" + (work_ / "unit/headers").string()});
  }

  [[nodiscard]] std::string macros() const {
    std::string text = line_directive("<command line>");
    for (std::string_view define : request_.defines) {
      const bool has_value = contains(define, "=");
      const std::string_view name = take_until(define, '=');
      text += fmt::format("#define {} {}\n\n", name, has_value ? define : "1");
    }
    for (const std::string& name : request_.undefines) text += fmt::format("#undef {}\n", name);
    for (const std::string& name : request_.pre_includes) {
      text += fmt::format("#include \"{}\"\n",
                          stamp_of(name).empty() ? name : fs::absolute(name).string());
    }
    return text;
  }

  std::string source() {
    const fs::path file = fs::absolute(request_.file);
    std::error_code ignored;
    if (request_.headers.empty() && !contains(file.native(), "\"") &&
        fs::is_regular_file(file, ignored)) {
      std::string text = read(file).value_or("");
      if (!is_wide(text)) tidy_text(text, request_.file);  // the host's compiler cannot read that
      if (text == request_.source) return fmt::format("#include \"{}\"\n", file.string());
    }
    words_.insert(words_.end(), {"-Xcompiler", "-iquote" + folder(file.parent_path())});
    return line_directive(request_.file) + request_.source + "\n\n";
  }

  [[nodiscard]] std::string probes() const {
    std::string text = line_directive("__nv_name_map");
    for (std::size_t i = 0; i < request_.names.size(); ++i) {
      text += fmt::format("__device__ const void* {}{} = (const void*)({});\n", probe, i,
                          request_.names[i]);
    }
    return text;
  }

  /// Reads `heddle_name_expression_0 = NAME;`, or `= generic(NAME);`, and removes that line.
  void take_probes(Compiled& compiled) const {
    std::string& ptx = compiled.ptx;
    for (std::size_t i = 0; i < request_.names.size(); ++i) {
      const std::string start = fmt::format(" {}{} = ", probe, i);
      const std::size_t at = ptx.find(start);
      if (at == npos) {
        fail(ErrorCode::invalid_source,
             fmt::format("'{}' is neither a kernel nor a variable's address", request_.names[i]),
             {.location = Location(request_.file)});
      }
      std::string_view name = std::string_view(ptx).substr(at + start.size());
      take(name, "generic(");
      compiled.output.lowered_names[request_.names[i]] = name.substr(0, name.find_first_of(");"));
      // Debugging information refers to the variable.
      if (contains(ptx, ".debug_info")) continue;
      const std::size_t line = ptx.rfind('\n', at);
      ptx.erase(line, ptx.find('\n', at) - line);
    }
  }

  /// From a rule for make, which has one file on each line.
  void add_inputs(std::string_view rule, Compiled& compiled) const {
    take_until(rule, '\n');
    while (!rule.empty()) {
      std::string_view line = take_until(rule, '\n');
      line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
      if (line.ends_with(" \\")) line.remove_suffix(2);
      std::string file(line);
      replace_all(file, "\\ ", " ");
      if (file.starts_with((work_ / "unit").native())) continue;
      std::error_code ignored;
      if (file.starts_with((work_ / "").native())) file = fs::canonical(file, ignored);
      if (std::string stamp = stamp_of(file); !stamp.empty()) compiled.inputs[file] = stamp;
    }
  }

  const Request& request_;
  ScratchFolder work_;
  std::vector<std::string> words_;
};

}  // namespace

std::string identity_of_nvcc(const fs::path& nvcc) {
  std::string text = fmt::format("{} {}", nvcc.string(), stamp_of(nvcc));
  for (const char* variable :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    text += "\n" + environment(variable);
  }
  return text;
}

Compiled compile_with_nvcc(const fs::path& nvcc, const Request& request,
                           const std::string& architecture) {
  return Command(nvcc, request, architecture).run();
}

}  // namespace heddle::nvrtc
