#include "cli/kernel_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "cli/findings.hpp"
#include "cli/npy/numbers.hpp"
#include "cli/numbers.hpp"
#include "cli/output_files.hpp"
#include "cli/status.hpp"

namespace heddle::cli {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view type_names = "i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64";

[[noreturn]] void refuse(const std::string& what, std::string_view cause, std::string remedy) {
  fail(ErrorCode::invalid_argument, fmt::format("{}: {}", what, cause),
       {.remedy = std::move(remedy)});
}

std::span<const std::byte> as_bytes(std::string_view bytes) {
  return std::as_bytes(std::span(bytes));
}

std::string file_name(std::string_view path, const std::string& what) {
  if (path.empty()) refuse(what, "a file name is empty", {});
  return std::string(path);
}

/// The colon between two paths, which may hold colons themselves.
std::size_t colon_between_paths(std::string_view paths) {
  if (std::ranges::count(paths, ':') == 1) return paths.find(':');
  constexpr std::string_view joint = ".npy:";
  std::string lower(paths);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::size_t at = lower.find(joint);
  return at != npos && at == lower.rfind(joint) ? at + joint.size() - 1 : npos;
}

}  // namespace

KernelArguments::KernelArguments(Stream stream, const std::vector<std::string>& words)
    : stream_(std::move(stream)) {
  for (const std::string& word : words) {
    values_.push_back(bind(word, fmt::format("argument {} ({})", values_.size() + 1, word)));
  }
  std::vector<std::string> paths;
  paths.reserve(results_.size());
  for (const Result& result : results_) paths.push_back(result.path);
  check_outputs(paths);
}

Argument KernelArguments::bind(std::string_view word, const std::string& what) {
  if (word == "null") return nullptr;
  if (const std::size_t colon = word.find(':'); colon != npos) {
    const std::string_view kind = word.substr(0, colon);
    const std::string_view rest = word.substr(colon + 1);
    if (kind == "in") return upload(npy::read(file_name(rest, what)).bytes);
    if (kind == "out") return bind_out(rest, what);
    if (kind == "inout") return bind_inout(rest, what);
    if (kind == "value") {
      return Argument::structure(as_bytes(npy::read(file_name(rest, what)).bytes));
    }
    if (const std::optional<ElementType> type = element_type_named(kind)) {
      return Argument::number(*type, parse_scalar(rest, *type, what), nowhere);
    }
  }
  refuse(what, "this is not a form of argument",
         fmt::format("Write TYPE:VALUE, in:A.npy, out:C.npy:TYPE:SHAPE, inout:Y.npy:RESULT.npy, "
                     "value:S.npy or null, where TYPE is one of {}.",
                     type_names));
}

Argument KernelArguments::bind_out(std::string_view rest, const std::string& what) {
  const std::size_t shape_colon = rest.rfind(':');
  const std::string_view path_and_type = rest.substr(0, shape_colon);
  const std::size_t type_colon = path_and_type.rfind(':');
  if (type_colon == npos) {
    refuse(what, "an output needs a file, a type and a shape", "Write out:C.npy:f32:64x48.");
  }
  const std::string_view type_name = path_and_type.substr(type_colon + 1);
  const std::optional<ElementType> type = element_type_named(type_name);
  if (!type) {
    refuse(what, fmt::format("'{}' is not a type", type_name),
           fmt::format("Use one of {}.", type_names));
  }
  const npy::Shape shape = parse_extents(rest.substr(shape_colon + 1), 'x',
                                         std::numeric_limits<std::ptrdiff_t>::max(), what);
  const std::optional<std::size_t> bytes = npy::byte_count(shape, size_of(*type));
  if (!bytes || shape.size() > npy::max_rank) refuse(what, "no array can have this shape", {});
  std::string path = file_name(rest.substr(0, type_colon), what);
  npy::Form form{.description = npy::description_of(*type), .shape = shape};
  // Not inside the braces below: g++ 12 can destroy a member twice when a later one throws.
  const AnyView buffer = allocate(*bytes);
  results_.push_back({std::move(path), std::move(form), buffer, std::nullopt});
  return buffer;
}

Argument KernelArguments::bind_inout(std::string_view rest, const std::string& what) {
  const std::size_t colon = colon_between_paths(rest);
  if (colon == npos) {
    refuse(what, "this needs one file to read and one to write", "Write inout:Y.npy:RESULT.npy.");
  }
  std::string path = file_name(rest.substr(colon + 1), what);
  npy::Array array = npy::read(file_name(rest.substr(0, colon), what));
  const AnyView buffer = upload(array.bytes);
  results_.push_back({std::move(path), std::move(array.form), buffer, std::move(array.bytes)});
  return buffer;
}

AnyView KernelArguments::allocate(std::size_t bytes) const {
  return AnyView::allocate(stream_.device(), ElementType::u8, bytes, nowhere);
}

AnyView KernelArguments::upload(std::string_view bytes) const {
  AnyView buffer = allocate(bytes.size());
  stream_.upload_bytes(as_bytes(bytes), buffer, nowhere);
  return buffer;
}

std::string KernelArguments::download(const AnyView& buffer) const {
  std::string bytes(buffer.size(), '\0');
  stream_.download_bytes(buffer, std::as_writable_bytes(std::span(bytes)), nowhere);
  return bytes;
}

void KernelArguments::restore() const {
  for (const Result& result : results_) {
    if (result.initial_bytes) {
      stream_.upload_bytes(as_bytes(*result.initial_bytes), result.buffer, nowhere);
    }
  }
}

void KernelArguments::inspect_results(std::vector<Finding>& findings) const {
  for (const Result& result : results_) {
    try {
      static_cast<void>(download(result.buffer));
    } catch (const CheckError& error) {
      collect(error, findings);
    }
  }
}

void KernelArguments::save() const {
  OutputFiles files;
  for (const Result& result : results_) {
    const std::string bytes = download(result.buffer);
    files.write(result.path, {npy::header_for(result.form), bytes});
  }
  files.commit();
}

}  // namespace heddle::cli
