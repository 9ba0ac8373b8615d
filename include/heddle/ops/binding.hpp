#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/buffer.hpp"
#include "heddle/ops/function.hpp"

namespace heddle::ops {

/// What can be given for a parameter of an operation.
class Value {
 public:
  using Integers = std::vector<std::int64_t>;
  using Views = std::vector<AnyView>;
  using Held = std::variant<std::int64_t, double, std::string, Integers, AnyView, Views, Function>;

  Value(std::integral auto integer) : held_(static_cast<std::int64_t>(integer)) {}
  Value(std::floating_point auto number) : held_(static_cast<double>(number)) {}
  Value(const char* text) : held_(std::string(text)) {}
  Value(std::string text) : held_(std::move(text)) {}
  Value(ElementType type) : held_(std::string(name_of(type))) {}
  Value(std::int64_t first, std::int64_t second) : held_(Integers{first, second}) {}
  Value(Integers integers) : held_(std::move(integers)) {}
  template <Element T>
  Value(const View<T>& view) : held_(AnyView(view)) {}
  Value(AnyView view) : held_(std::move(view)) {}
  Value(Views views) : held_(std::move(views)) {}
  Value(Function function) : held_(std::move(function)) {}

  [[nodiscard]] const Held& held() const { return held_; }

 private:
  Held held_;
};

struct Binding {
  std::string name;
  Value value;
};

/// Values by the names of their parameters: `{{"x", x}, {"alpha", 2.5}}`.
using Bindings = std::vector<Binding>;

struct Parameter {
  enum class Kind : std::uint8_t {
    input,   ///< a view that is read
    inputs,  ///< any number of those
    output,  ///< a view that is written
    update,  ///< a view that is read and written
    number,
    integer,
    integers,  ///< one, or several
    flag,      ///< 0 or 1
    text,
    function,
    dimension,  ///< a size that the arrays determine, and that a specialisation can fix
  };

  std::string name;
  Kind kind = Kind::input;
  std::string summary;
  /// Stands in where nothing is given. For a dimension, it is the size of the example.
  std::optional<Value> fallback;
  bool is_optional = false;    ///< may be left out, though it has no fallback
  bool is_complex = false;     ///< an array whose last axis holds a real and an imaginary part
  bool may_be_output = false;  ///< an input that may be the very view that is written
};

/// An array's type and shape.
struct Layout {
  ElementType type = ElementType::f32;
  std::vector<std::int64_t> shape;

  bool operator==(const Layout&) const = default;
};

}  // namespace heddle::ops
