#include "cli/npy/numbers.hpp"

#include <fmt/core.h>

#include <cstring>
#include <optional>

#include "base/fail.hpp"
#include "heddle/detail/host_number.hpp"

namespace heddle::cli::npy {

std::string description_of(ElementType type, bool is_complex) {
  const char kind = is_complex ? 'c' : type == ElementType::bf16 ? 'u' : name_of(type).front();
  const std::size_t size = size_of(type) * (is_complex ? 2 : 1);
  return fmt::format("'{}{}{}'", size == 1 ? '|' : '<', kind, size);
}

Numbers read_numbers(const std::string& path) {
  Array array = read(path);
  const std::string& description = array.form.description;
  std::string code = description.substr(1, description.size() - 2);
  if (code.find_first_of("<|=") == 0) code.erase(0, 1);

  const bool is_complex = code == "c8" || code == "c16";
  std::optional<ElementType> type;
  if (is_complex) type = code == "c8" ? ElementType::f32 : ElementType::f64;
  if (code == "b1") type = ElementType::u8;
  if (code == "V2") type = ElementType::bf16;
  if (code.size() == 2 && !type) {
    type = element_type_named(fmt::format("{}{}", code[0], (code[1] - '0') * 8));
  }
  if (!type) {
    fail(ErrorCode::invalid_file,
         fmt::format("the array holds {}, which no operation takes",
                     description.starts_with('[') ? "structs" : description),
         {.location = Location(path),
          .remedy = "Save it as numbers, for example after .astype(numpy.float32)."});
  }
  return {*type, is_complex, std::move(array.form.shape), std::move(array.bytes)};
}

Numbers convert(Numbers numbers, ElementType type) {
  if (numbers.type == type) return numbers;
  const std::size_t count = numbers.bytes.size() / size_of(numbers.type);
  std::string converted(count * size_of(type), '\0');
  for (std::size_t i = 0; i < count; ++i) {
    detail::store_number(
        &converted[i * size_of(type)], type,
        detail::load_number(&numbers.bytes[i * size_of(numbers.type)], numbers.type));
  }
  numbers.type = type;
  numbers.bytes = std::move(converted);
  return numbers;
}

Numbers make_complex(Numbers numbers) {
  if (numbers.is_complex) return numbers;
  const std::size_t size = size_of(numbers.type);
  std::string pairs(numbers.bytes.size() * 2, '\0');
  for (std::size_t at = 0; at < numbers.bytes.size(); at += size) {
    std::memcpy(&pairs[at * 2], &numbers.bytes[at], size);
  }
  numbers.is_complex = true;
  numbers.bytes = std::move(pairs);
  return numbers;
}

}  // namespace heddle::cli::npy
