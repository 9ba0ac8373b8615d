#include "dsl/format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/text.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

constexpr std::size_t most_arguments = 32;

struct Conversion {
  std::string_view text;  ///< from the percent sign to the letter
  std::string_view size;
  char letter = '\0';
};

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// `text` starts with a percent sign.
Conversion read_conversion(std::string_view text) {
  std::size_t end = 1;
  const auto skip = [&](std::string_view characters) {
    const std::size_t start = end;
    end = std::min(text.find_first_not_of(characters, end), text.size());
    return text.substr(start, end - start);
  };
  skip("#0- +");
  skip("0123456789");
  if (text.substr(end).starts_with('.')) {
    ++end;
    skip("0123456789");
  }
  const std::string_view size = skip("hl");
  return {text.substr(0, end + 1), size, end < text.size() ? text[end] : '\0'};
}

bool is_known(const Conversion& conversion) {
  const std::string_view size = conversion.size;
  if (is_among(conversion.letter, "diuoxX")) return size.size() < 2 || size == "ll";
  if (is_among(conversion.letter, "fegaEGA")) return size.empty() || size == "l";
  return is_among(conversion.letter, "csp") && size.empty();
}

/// What an argument is, and the conversion to suggest for it.
struct Description {
  std::string name;
  std::string_view suggestion;
};

Type type_of(const Insert& argument) {
  const Source& source = argument.source;
  return source.place != nullptr ? source.place->type : source.value.type;
}

Description describe(const Insert& argument) {
  if (argument.kind == Insert::Kind::string) return {"a string", "%s"};
  if (argument.kind == Insert::Kind::pointer) return {"a pointer", "%p"};
  const Type type = type_of(argument);
  if (type == Type::pred) return {"a bool", "%d"};
  if (is_pair(type)) return {"a packed pair", "unpack"};
  const int bits = ptx::bits_of(type);
  if (is_floating(type)) return {fmt::format("a float of {} bits", bits), "%g"};
  if (is_signed(type))
    return {fmt::format("an integer of {} bits", bits), bits == 64 ? "%lld" : "%d"};
  return {fmt::format("an unsigned integer of {} bits", bits), bits == 64 ? "%llu" : "%u"};
}

/// Whether the conversion shows every value of the argument truly.
bool fits(const Conversion& conversion, const Insert& argument) {
  const char letter = conversion.letter;
  if (argument.kind == Insert::Kind::string) return letter == 's';
  if (argument.kind == Insert::Kind::pointer) return letter == 'p';
  const Type type = type_of(argument);
  if (is_floating(type)) return !is_pair(type) && is_among(letter, "fegaEGA");

  const int bits = ptx::bits_of(type);
  const int room = conversion.size.empty() ? 32 : conversion.size == "h" ? 16 : 64;
  if (room == 64 ? bits != 64 : bits > room) return false;
  if (is_among(letter, "di")) return is_signed(type) || bits < room;
  return letter == 'u' ? !is_signed(type) : is_among(letter, "coxX");
}

}  // namespace

void check_format(const Tracer& tracer, std::string_view format,
                  std::span<const Insert> arguments) {
  std::size_t count = 0;
  for (std::size_t start = format.find('%'); start != std::string_view::npos;) {
    const Conversion conversion = read_conversion(format.substr(start));
    start = format.find('%', start + conversion.text.size());
    if (conversion.text == "%%") continue;
    if (!is_known(conversion)) {
      tracer.refuse(fmt::format("a kernel cannot print {}", ptx::quoted(conversion.text)),
                    "Use flags, a width and a precision in digits, h, l or ll, and one of "
                    "'cdiuoxXfeEgGaAsp'.");
    }
    if (count < arguments.size() && !fits(conversion, arguments[count])) {
      const Description given = describe(arguments[count]);
      tracer.refuse(fmt::format("{} does not fit argument {}, which is {}",
                                ptx::quoted(conversion.text), count + 1, given.name),
                    fmt::format("Use {}.", given.suggestion));
    }
    ++count;
  }
  if (count != arguments.size()) {
    tracer.refuse(
        fmt::format("the format takes {} arguments, but {} were given", count, arguments.size()));
  }
  if (count > most_arguments) {
    tracer.refuse(fmt::format("a GPU prints at most {} arguments at once", most_arguments));
  }
}

}  // namespace heddle::detail
