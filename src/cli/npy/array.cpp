#include "cli/npy/array.hpp"

#include <fmt/format.h>

#include <cstring>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "cli/input_file.hpp"

namespace heddle::cli::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 20;

constexpr std::size_t length_bytes(int version) { return version == 1 ? 2 : 4; }

[[noreturn]] void refuse(const std::string& path, std::string cause, std::string remedy) {
  fail(ErrorCode::invalid_file, std::move(cause),
       {.location = Location(path), .remedy = std::move(remedy)});
}

std::string read_exactly(InputFile& file, std::size_t count, const std::string& path) {
  std::string bytes = file.read(count);
  if (bytes.size() != count) fail_in_header(path, "the file ends inside it");
  return bytes;
}

int read_version(InputFile& file, const std::string& path) {
  const std::string start = file.read(magic.size());
  if (start.starts_with("PK")) {
    refuse(path, "this is a zip archive such as .npz, not a .npy file",
           "Save each array by itself with numpy.save.");
  }
  if (start != magic) {
    refuse(path, start.empty() ? "the file is empty" : "this is not a .npy file",
           "Save the array with numpy.save.");
  }
  const std::string version = read_exactly(file, 2, path);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    refuse(path, fmt::format("version {}.{} of the .npy format is unknown", major, minor),
           "Versions 1.0, 2.0 and 3.0 can be read.");
  }
  return major;
}

std::string read_header(InputFile& file, int version, const std::string& path) {
  std::uint32_t length = 0;
  std::memcpy(&length, read_exactly(file, length_bytes(version), path).data(),
              length_bytes(version));
  if (length > max_header_bytes) {
    fail_in_header(
        path, fmt::format("it claims {} bytes, and the limit is {}", length, max_header_bytes));
  }
  return read_exactly(file, length, path);
}

const Literal& entry(const Literal& header, std::string_view key, const std::string& path) {
  for (std::size_t i = 0; i < header.items.size(); i += 2) {
    const Literal& name = header.items[i];
    if (name.kind == Literal::Kind::string && name.content() == key) return header.items[i + 1];
  }
  fail_in_header(path, fmt::format("it has no '{}'", key));
}

std::string read_elements(InputFile& file, std::size_t promised, const std::string& path) {
  const auto refuse_size = [&](const auto& held) {
    refuse(
        path,
        fmt::format("the header promises {} bytes of data, but the file holds {}", promised, held),
        "Save the array again with numpy.save, by itself.");
  };
  if (file.remaining() && *file.remaining() != promised) refuse_size(*file.remaining());
  std::string bytes = file.read(promised);
  if (bytes.size() != promised) refuse_size(bytes.size());
  if (!file.read(1).empty()) refuse_size("more");
  return bytes;
}

std::string to_c_order(const std::string& fortran, const Shape& shape, std::size_t element_size) {
  Shape strides;
  for (std::size_t stride = element_size; const std::size_t extent : shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  std::string ordered(fortran.size(), '\0');
  Shape index(shape.size(), 0);
  std::size_t from = 0;
  for (std::size_t to = 0; to < ordered.size(); to += element_size) {
    std::memcpy(&ordered[to], &fortran[from], element_size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return ordered;
}

}  // namespace

Array read(const std::string& path) {
  InputFile file(path);
  const int version = read_version(file, path);
  const std::string text = read_header(file, version, path);
  const Literal header = parse_literal(text, path);
  if (header.kind != Literal::Kind::dictionary || header.items.size() != 6) {
    fail_in_header(path, "it is not a dictionary of 'descr', 'fortran_order' and 'shape'");
  }
  const Layout layout = layout_of(entry(header, "descr", path), path);
  const Shape shape = shape_of(entry(header, "shape", path), path);
  const Literal& fortran_order = entry(header, "fortran_order", path);
  if (fortran_order.kind != Literal::Kind::boolean) {
    fail_in_header(path, "'fortran_order' is neither True nor False");
  }
  const std::optional<std::size_t> size = byte_count(shape, layout.size);
  if (!size) fail_in_header(path, "the shape is larger than any memory");

  std::string bytes = read_elements(file, *size, path);
  if (!bytes.empty()) layout.make_little_endian(bytes.data(), bytes.size() / layout.size);
  if (fortran_order.number != 0) bytes = to_c_order(bytes, shape, layout.size);
  return {.form = {.description = layout.description, .is_utf8 = version == 3, .shape = shape},
          .bytes = std::move(bytes)};
}

std::string header_for(const Form& form) {
  constexpr std::size_t alignment = 64;
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", form.description,
                  fmt::join(form.shape, ", "), form.shape.size() == 1 ? "," : "");
  int version = text.size() + alignment <= 0xffff ? 1 : 2;
  if (form.is_utf8) version = 3;
  const std::size_t unpadded = magic.size() + 2 + length_bytes(version) + text.size() + 1;
  text.append((alignment - unpadded % alignment) % alignment, ' ').push_back('\n');

  std::string header(magic);
  header += {static_cast<char>(version), '\0'};
  for (std::size_t i = 0; i < length_bytes(version); ++i) {
    header += static_cast<char>(text.size() >> (8 * i));
  }
  return header + text;
}

}  // namespace heddle::cli::npy
