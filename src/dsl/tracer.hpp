#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/dsl/convert.hpp"
#include "heddle/error.hpp"
#include "heddle/ptx/builder.hpp"

namespace heddle::detail {

/// The type whose instructions compute a `type`. Integers of 8 and 16 bits are kept extended to
/// 32: PTX has no 8-bit arithmetic, and leaves the upper bits of 16-bit results to the machine.
[[nodiscard]] ptx::Type promoted(ptx::Type type);
[[nodiscard]] bool is_signed(ptx::Type type);
[[nodiscard]] bool is_floating(ptx::Type type);
/// f16 or bf16, alone or as a pair.
[[nodiscard]] bool is_short_float(ptx::Type type);
[[nodiscard]] bool is_pair(ptx::Type type);
/// The untyped type of the same width.
[[nodiscard]] ptx::Type bits_type(ptx::Type type);
/// The type that `mov` takes for a `type`.
[[nodiscard]] ptx::Type moved_type(ptx::Type type);
/// `stem.type`.
[[nodiscard]] std::string typed(std::string_view stem, ptx::Type type);

/// Records one kernel. While it exists, the DSL's operations on this thread go to it.
class Tracer {
 public:
  /// The start of an array, or of a struct parameter.
  struct Array {
    ptx::Symbol symbol;
    std::optional<std::int64_t> bytes;  ///< none, where the launch gives the size
  };

  /// Where `continue_loop` and `break_loop` go.
  struct Loop {
    ptx::Label next;
    ptx::Label end;
  };

  /// While this exists, the current line stays. So an operation can itself be written in the DSL,
  /// and still carry its user's line.
  class KeptLine {
   public:
    explicit KeptLine(Tracer& tracer)
        : tracer_(tracer), was_kept_(std::exchange(tracer.line_is_kept_, true)) {}
    KeptLine(const KeptLine&) = delete;
    KeptLine& operator=(const KeptLine&) = delete;
    ~KeptLine() { tracer_.line_is_kept_ = was_kept_; }

   private:
    Tracer& tracer_;
    bool was_kept_;
  };

  Tracer(ptx::Builder& module, std::string_view name, bool line_information, CallSite site);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// This thread's tracer, set to give `site` as the line of instructions and errors. A site with
  /// no line leaves that as it was.
  static Tracer& at(CallSite site);
  [[nodiscard]] CallSite site() const { return site_; }
  [[nodiscard]] const std::string& kernel_name() const { return name_; }
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[noreturn]] void refuse(std::string cause, std::string remedy = {},
                           ErrorCode code = ErrorCode::invalid_kernel) const;

  // Values.
  [[nodiscard]] Value make_value(ptx::Type type);
  [[nodiscard]] Value make_variable(ptx::Type type);
  [[nodiscard]] Value make_array(ptx::Type address_type, Array array);
  [[nodiscard]] Value special(ptx::Special special) const;
  /// Throws unless `value` belongs to this kernel and its block is still open.
  void check(Value value) const;
  /// Throws if the integer `value` is a constant below `low` or above `high`.
  void check_range(Value value, std::int64_t low, std::int64_t high, std::string_view what) const;
  [[nodiscard]] bool is_variable(Value value) const;
  /// The array that `value` is the very start of, or null.
  [[nodiscard]] const Array* array_of(Value value) const;
  [[nodiscard]] ptx::Operand operand(Value value);
  [[nodiscard]] ptx::Register in_register(Value value);

  // Instructions.
  [[nodiscard]] ptx::KernelBuilder& code();
  void emit(std::string_view form, std::vector<ptx::Operand> operands = {});
  /// An instruction that writes `result`.
  void compute_into(Value result, std::string_view form, const std::vector<Value>& operands);
  /// An instruction whose result is a new value of `type`.
  [[nodiscard]] Value compute(ptx::Type type, std::string_view form,
                              const std::vector<Value>& operands);
  /// As `compute`, but reuses an earlier result that is still in reach.
  [[nodiscard]] Value compute_once(ptx::Type type, std::string_view form,
                                   const std::vector<Value>& operands);
  void copy(Value target, Value source);

  // Blocks.
  /// Traces `body` as a block: the values that it makes end with it.
  void trace_block(Callback<void> body, std::optional<Loop> loop = {});
  [[nodiscard]] std::optional<Loop> innermost_loop() const;
  /// Places `label` before whatever comes next, unless `take_back` is quicker. An `otherwise` does
  /// that, to put its jump first.
  void place_later(ptx::Label label);
  [[nodiscard]] bool take_back(ptx::Label label);

  /// Counts `bytes` more in `space`, and gives the total.
  std::int64_t reserve(ptx::Space space, std::int64_t bytes, std::int64_t alignment);

 private:
  struct Entry {
    std::variant<ptx::Register, ptx::Special, Array> storage;
    std::size_t block = 0;
    CallSite site;
    bool is_variable = false;
    std::optional<Value> loaded;  ///< a register that a special one or an array was moved to
  };

  struct Block {
    bool is_open = true;
    std::optional<Loop> loop;
  };

  Value add(ptx::Type type, Entry entry);
  [[nodiscard]] bool in_reach(Value value) const;
  void place_pending_label();

  ptx::KernelBuilder kernel_;
  std::string name_;
  bool line_information_;
  bool line_is_kept_ = false;
  CallSite site_;
  std::uint64_t serial_;
  Tracer* outer_;
  std::vector<Entry> entries_;
  std::vector<Block> blocks_{Block{}};
  std::size_t block_ = 0;
  std::optional<ptx::Label> pending_label_;
  std::map<std::pair<std::string, std::vector<std::uint64_t>>, Value> results_;
  std::map<ptx::Space, std::int64_t> reserved_;
};

/// The value of an operand. It loads a place; a variable stays a variable.
[[nodiscard]] Value read(Tracer& tracer, const Source& source);
[[nodiscard]] std::vector<Value> read(Tracer& tracer, std::initializer_list<Source> sources);
[[nodiscard]] Value load(Tracer& tracer, const Place& place);
void store(Tracer& tracer, const Place& place, Value value);

/// `operation` on operands that have been read.
[[nodiscard]] Value operate(Tracer& tracer, Operation operation, std::vector<Value> operands);
/// The result, where constants among 64-bit signed operands leave nothing to compute.
[[nodiscard]] std::optional<Value> fold(Tracer& tracer, Operation operation,
                                        const std::vector<Value>& operands);
/// The one instruction that computes `operation`.
[[nodiscard]] std::string form_of(Operation operation, ptx::Type type);
/// `operation` on f16 or bf16; none, where that one instruction serves.
[[nodiscard]] std::optional<Value> emulate_short_floats(Tracer& tracer, Operation operation,
                                                        const std::vector<Value>& operands);
/// One of the operations from `exp` to `pow`, on f32 or f64.
[[nodiscard]] Value elementary(Tracer& tracer, Operation operation,
                               const std::vector<Value>& operands);

// The result of a conversion may be the very register that it was given.
[[nodiscard]] Value convert(Tracer& tracer, ptx::Type type, Value value,
                            Rounding rounding = Rounding::nearest_even);
[[nodiscard]] Value reinterpret(Tracer& tracer, ptx::Type type, Value value);
/// The low and the high half of `whole`, each as a `type`; and the reverse.
[[nodiscard]] std::array<Value, 2> split(Tracer& tracer, ptx::Type type, Value whole);
[[nodiscard]] Value join(Tracer& tracer, ptx::Type type, Value low, Value high);
/// `value` as an integer of another type, wrapped or extended.
[[nodiscard]] Value resize(Tracer& tracer, ptx::Type type, Value value);

/// A predicate as the byte that stands for it in memory, and back.
[[nodiscard]] Value to_byte(Tracer& tracer, Value predicate);
[[nodiscard]] Value to_predicate(Tracer& tracer, Value number);

}  // namespace heddle::detail
