#include "cli/npy/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>
#include <utility>

#include "base/fail.hpp"

namespace heddle::cli::npy {
namespace {

static_assert(std::endian::native == std::endian::little, "PTX's memory is little-endian");

using Kind = Literal::Kind;

constexpr std::size_t max_bytes = std::numeric_limits<std::ptrdiff_t>::max();

/// The width of the numbers in a type such as `c8`; 0 if NumPy has no such type.
std::size_t number_width(char code, std::size_t digits) {
  const auto within = [digits](std::size_t least, std::size_t most) {
    return std::has_single_bit(digits) && least <= digits && digits <= most ? digits : 0;
  };
  switch (code) {
    case 'b': return within(1, 1);
    case 'i':
    case 'u': return within(1, 8);
    case 'f': return within(2, 16);
    case 'c': return within(8, 32) / 2;
    case 'm':
    case 'M': return within(8, 8);
    case 'U': return 4;
    case 'S':
    case 'V': return 1;
    default: return 0;
  }
}

Layout simple_layout(const Literal& description, const std::string& file) {
  std::string_view name = description.content();
  const bool big_endian = name.starts_with('>');
  if (name.find_first_of("<>|=") == 0) name.remove_prefix(1);
  if (name.starts_with('O')) {
    fail(ErrorCode::invalid_file, "the array holds Python objects, which a kernel cannot read",
         {.location = Location(file),
          .remedy = "Save it as numbers, for example after .astype(numpy.float32)."});
  }
  const char code = name.empty() ? '\0' : name.front();
  const std::string_view after_code = name.substr(name.empty() ? 0 : 1);
  // A date or a duration is followed by its unit: M8[ns].
  const std::string_view number =
      code == 'm' || code == 'M' ? after_code.substr(0, after_code.find('[')) : after_code;
  std::uint32_t digits = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), digits);
  const std::size_t width = number_width(code, digits);
  if (error != std::errc{} || end != number.data() + number.size() || width == 0) {
    std::string shown(description.content().substr(0, 40));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    fail_in_header(file, fmt::format("'{}' is not a type", shown));
  }
  Layout layout{.description = std::string(description.text),
                .size = code == 'U' ? digits * width : digits,
                .swap_width = big_endian && width > 1 ? width : 0};
  if (big_endian) layout.description[1] = '<';
  return layout;
}

Layout structured_layout(const Literal& fields, const std::string& file) {
  Layout layout{.description = std::string(fields.text)};
  for (const Literal& field : fields.items) {
    if (field.kind != Kind::tuple || field.items.size() < 2 || field.items.size() > 3) {
      fail_in_header(file, "a field is not (name, type) or (name, type, shape)");
    }
    const Literal& type = field.items[1];
    Layout element = layout_of(type, file);
    const Shape shape = field.items.size() == 3 ? shape_of(field.items[2], file) : Shape{};
    const std::optional<std::size_t> bytes = byte_count(shape, element.size);
    if (!bytes || *bytes > max_bytes - layout.size) fail_in_header(file, "a field is too large");
    layout.description.replace(type.text.data() - fields.text.data(), type.text.size(),
                               element.description);
    if (*bytes > 0 && element.needs_swapping()) {
      const std::size_t count = *bytes / element.size;
      layout.swapped_fields.push_back({layout.size, count, std::move(element)});
    }
    layout.size += *bytes;
  }
  return layout;
}

}  // namespace

Shape shape_of(const Literal& tuple, const std::string& file) {
  if (tuple.kind != Kind::tuple) fail_in_header(file, "a shape is not a tuple");
  if (tuple.items.size() > max_rank) {
    fail_in_header(file, fmt::format("a shape has more than {} dimensions", max_rank));
  }
  Shape shape;
  for (const Literal& extent : tuple.items) {
    if (extent.kind != Kind::integer) fail_in_header(file, "an extent is not a whole number");
    shape.push_back(extent.number);
  }
  return shape;
}

std::optional<std::size_t> byte_count(const Shape& shape, std::size_t element_size) {
  // As in NumPy, an extent of 0 does not excuse the others.
  std::size_t bytes = std::max<std::size_t>(element_size, 1);
  bool is_empty = element_size == 0;
  for (const std::size_t extent : shape) {
    if (extent > max_bytes / bytes) return std::nullopt;
    is_empty = is_empty || extent == 0;
    bytes *= std::max<std::size_t>(extent, 1);
  }
  return is_empty ? 0 : bytes;
}

bool Layout::needs_swapping() const { return swap_width != 0 || !swapped_fields.empty(); }

void Layout::make_little_endian(char* elements, std::size_t count) const {
  char* const end = elements + count * size;
  if (swap_width != 0) {
    for (char* at = elements; at != end; at += swap_width) std::reverse(at, at + swap_width);
  }
  for (const Field& field : swapped_fields) {
    for (char* at = elements; at != end; at += size) {
      field.layout.make_little_endian(at + field.offset, field.count);
    }
  }
}

Layout layout_of(const Literal& description, const std::string& file) {
  if (description.kind == Kind::string) return simple_layout(description, file);
  if (description.kind == Kind::list) return structured_layout(description, file);
  fail_in_header(file, "a type is neither a string nor a list of fields");
}

}  // namespace heddle::cli::npy
