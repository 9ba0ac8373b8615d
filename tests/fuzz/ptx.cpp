// Any text is refused with an `InputError`, or gives a module that is printed and read back the
// same.

#include <optional>
#include <stdexcept>

#include "heddle/error.hpp"
#include "heddle/ptx/signature.hpp"
#include "ptx/partial_module.hpp"
#include "target.hpp"

namespace {

template <class Result>
std::optional<Result> unless_refused(Result (*read)(std::string_view, std::string_view),
                                     std::string_view text) {
  try {
    return read(text, "fuzz.ptx");
  } catch (const heddle::InputError&) {
    return std::nullopt;
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  namespace ptx = heddle::ptx;
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  const auto outline = unless_refused(ptx::outline, text);
  const auto module = unless_refused(ptx::parse, text);
  if (!module) {
    unless_refused(ptx::parse_partly, text);
    return 0;
  }
  if (!outline) throw std::logic_error("valid text has no outline");
  if (ptx::parse(ptx::print(*module)) != *module)
    throw std::logic_error("the printed module reads back as another");
  return 0;
}
