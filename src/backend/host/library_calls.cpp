#include "backend/host/library_calls.hpp"

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "backend/host/heap.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

/// As much as a GPU's whole buffer for `printf`. It also bounds a width or a precision.
constexpr std::size_t longest_text = std::size_t{1} << 20;

/// Keeps the program's locale from a kernel's decimal points.
class InPlainLocale {
 public:
  InPlainLocale() {
    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = uselocale(plain);
  }
  InPlainLocale(const InPlainLocale&) = delete;
  InPlainLocale& operator=(const InPlainLocale&) = delete;
  ~InPlainLocale() { uselocale(before_); }

 private:
  locale_t before_;
};

void read_text(KernelMemory& memory, Bits address, std::string& text,
               std::size_t most = longest_text) {
  text.clear();
  while (text.size() < most) {
    char next = 0;
    memory.read(address + text.size(), std::as_writable_bytes(std::span(&next, 1)));
    if (next == '\0') return;
    text += next;
  }
}

/// One `printf`. Its arguments lie in the kernel's memory, each aligned to its size.
class Printing {
 public:
  Printing(KernelMemory& memory, LibraryState& state, Bits arguments)
      : memory_(memory), state_(state), next_argument_(arguments) {}

  /// Gives the number of arguments, as CUDA's does.
  Bits run(Bits format_address) {
    read_text(memory_, format_address, format_);
    output_.clear();
    for (rest_ = format_; !rest_.empty() && output_.size() < longest_text;) {
      output_ += take(rest_.find('%'));
      if (!rest_.empty()) convert();
    }
    // In one piece, so that the lines of different threads do not mix.
    std::fwrite(output_.data(), 1, output_.size(), stdout);
    return count_;
  }

 private:
  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_any_of(std::string_view characters) {
    return take(rest_.find_first_not_of(characters));
  }

  template <class T>
  T argument() {
    T value{};
    next_argument_ = round_up(next_argument_, sizeof value);
    memory_.read(next_argument_, std::as_writable_bytes(std::span(&value, 1)));
    next_argument_ += sizeof value;
    ++count_;
    return value;
  }

  /// A width or a precision.
  int take_number() {
    constexpr int most = longest_text;
    if (rest_.starts_with('*')) {
      take(1);
      return std::clamp(argument<int>(), -most, most);
    }
    int number = 0;
    for (const char digit : take_any_of("0123456789"))
      number = std::min(10 * number + (digit - '0'), most);
    return number;
  }

  template <class T>
  void put(std::string_view size, char conversion, T value) {
    ((specifier_ += "*.*") += size) += conversion;
    const InPlainLocale locale;
    const int length = std::snprintf(nullptr, 0, specifier_.c_str(), width_, precision_, value);
    if (length <= 0) return;
    const std::size_t start = output_.size();
    output_.resize(start + length);
    std::snprintf(&output_[start], length + 1, specifier_.c_str(), width_, precision_, value);
  }

  void put_text() {
    const auto address = argument<Bits>();
    text_ = "(null)";
    if (address != 0)
      read_text(memory_, address, text_, precision_ < 0 ? longest_text : precision_);
    put("", 's', text_.c_str());
  }

  /// From a percent sign. What is not a conversion is printed as it stands.
  void convert() {
    const std::string_view start = rest_;
    specifier_ = take(1);
    specifier_ += take_any_of("-+ #0");
    width_ = take_number();
    precision_ = -1;
    if (rest_.starts_with('.')) {
      take(1);
      precision_ = take_number();
    }
    const std::string_view size = take_any_of("hlzjtL");
    const char conversion = rest_.empty() ? '\0' : take(1)[0];
    const auto is_one_of = [&](std::string_view all) {
      return all.find(conversion) != std::string_view::npos;
    };
    if (is_one_of("diouxX") && (size.empty() || size == "h" || size == "hh"))
      return put(size, conversion, argument<int>());
    if (is_one_of("diouxX")) return put("ll", conversion, argument<long long>());
    if (is_one_of("eEfFgGaA")) return put("", conversion, argument<double>());
    if (conversion == 'c') return put("", 'c', argument<int>());
    if (conversion == 'p') return put("", 'p', argument<void*>());
    if (conversion == 's') return put_text();
    output_ += conversion == '%' ? "%" : start.substr(0, start.size() - rest_.size());
  }

  KernelMemory& memory_;
  LibraryState& state_;
  std::string& format_ = state_.format;
  std::string& specifier_ = state_.specifier;
  std::string& text_ = state_.text;
  std::string& output_ = state_.output;
  Bits next_argument_;
  Bits count_ = 0;
  std::string_view rest_;
  int width_ = 0;
  int precision_ = -1;
};

void note_assertion(KernelMemory& memory, FailedAssertion& assertion,
                    const std::array<Bits, 4>& in) {
  if (assertion.thread) return;
  read_text(memory, in[0], assertion.text);
  read_text(memory, in[1], assertion.location.file);
  assertion.location.line = static_cast<int>(in[2]);
  assertion.thread = static_cast<std::uint32_t>(in[3]);
}

class ConfinedMemory final : public KernelMemory {
 public:
  explicit ConfinedMemory(const BlockContext& context) : context_(context) {}
  void read(Bits address, std::span<std::byte> to) override {
    std::memcpy(to.data(), context_.confine(address), to.size());
  }

 private:
  const BlockContext& context_;
};

}  // namespace

Bits call_library(LibraryCall callee, const BlockContext& context,
                  const std::array<Bits, 4>& in) noexcept {
  ConfinedMemory memory(context);
  return call_library(callee, memory, *context.library, in);
}

Bits call_library(LibraryCall callee, KernelMemory& memory, LibraryState& state,
                  const std::array<Bits, 4>& in) noexcept {
  const Bits a = in[0];
  try {
    switch (callee) {
      case LibraryCall::print: return a == 0 ? ~Bits{0} : Printing(memory, state, in[1]).run(a);
      case LibraryCall::note_assertion: note_assertion(memory, state.assertion, in); break;
      case LibraryCall::allocate: return Heap::instance().allocate(a, in[1]);
      case LibraryCall::release: return Bits{a == 0 || Heap::instance().release(a)};
    }
  } catch (const std::exception&) {
    // The host has no memory. Compiled code cannot unwind, so the call fails in its own way.
    return callee == LibraryCall::allocate ? 0 : ~Bits{0};
  }
  return 0;
}

}  // namespace heddle::host
