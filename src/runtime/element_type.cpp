#include "heddle/element_type.hpp"

#include <array>

namespace heddle {
namespace {

struct Row {
  std::string_view name;
  std::size_t size;
};

// In the order of the enumerators.
constexpr std::array<Row, 12> rows = {{{"i8", 1},
                                       {"i16", 2},
                                       {"i32", 4},
                                       {"i64", 8},
                                       {"u8", 1},
                                       {"u16", 2},
                                       {"u32", 4},
                                       {"u64", 8},
                                       {"f16", 2},
                                       {"bf16", 2},
                                       {"f32", 4},
                                       {"f64", 8}}};

}  // namespace

std::size_t size_of(ElementType type) { return rows.at(static_cast<std::size_t>(type)).size; }

std::string_view name_of(ElementType type) { return rows.at(static_cast<std::size_t>(type)).name; }

std::optional<ElementType> element_type_named(std::string_view name) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].name == name) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

}  // namespace heddle
