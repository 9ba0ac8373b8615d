#pragma once

// Writes one module of textual LLVM IR. No user's text ever reaches it.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ptx/types.hpp"

namespace heddle::cpu {

struct IrType {
  enum class Kind : std::uint8_t { integer, floating, pointer };
  Kind kind = Kind::integer;
  int bits = 0;
  int lanes = 0;  ///< 0 for a scalar

  [[nodiscard]] static IrType integer(int bits, int lanes = 0) {
    return {Kind::integer, bits, lanes};
  }
  [[nodiscard]] static IrType pointer() { return {Kind::pointer, 64}; }
  /// Floating for f32 and f64; all other types are kept as integers.
  [[nodiscard]] static IrType of(ptx::Type type);

  [[nodiscard]] IrType times(int count) const { return {kind, bits, count}; }
  [[nodiscard]] IrType element() const { return times(0); }
  [[nodiscard]] IrType as_integer() const { return integer(bits, lanes); }
  [[nodiscard]] std::string to_string() const;
  bool operator==(const IrType&) const = default;
};

/// A value of the IR.
struct Ir {
  IrType type;
  std::string name;
  std::optional<std::uint64_t> constant;  ///< the bits of every element, if they are known

  [[nodiscard]] std::string typed() const { return type.to_string() + " " + name; }
};

/// Which memory an access touches, so that LLVM knows what it cannot change.
enum class Memory : std::uint8_t { stack, unchanging, frame, generic, global, shared, local };

/// A place in memory, with the type of what is there.
struct Cell {
  Ir pointer;
  IrType type;
  Memory memory = Memory::stack;
};

enum class Odds : std::uint8_t { unknown, rare, usual };

class IrWriter {
 public:
  /// A place in the text that can be written to later.
  using Gap = std::size_t;
  using Body = std::function<void()>;

  void begin_function(const std::string& head);
  void end_function();
  [[nodiscard]] std::string finish() const;
  Gap leave_gap();
  void fill(Gap gap, const Body& body);

  // Values.
  [[nodiscard]] static Ir constant(IrType type, std::uint64_t bits);
  [[nodiscard]] static Ir i32(std::int64_t value) { return constant(IrType::integer(32), value); }
  [[nodiscard]] static Ir i64(std::int64_t value) { return constant(IrType::integer(64), value); }
  [[nodiscard]] static Ir real(IrType type, double value);
  [[nodiscard]] static Ir series(IrType type, const std::function<std::int64_t(int)>& element);
  Ir instruction(IrType type, std::string_view text);
  Ir binary(std::string_view operation, const Ir& a, const Ir& b);
  Ir binary(std::string_view operation, const Ir& a, std::uint64_t b) {
    return binary(operation, a, constant(a.type, b));
  }
  Ir invert(const Ir& a) { return binary("xor", a, ~std::uint64_t{0}); }
  /// `relation` is a predicate of `icmp`, or of `fcmp` for floating-point operands.
  Ir compare(std::string_view relation, const Ir& a, const Ir& b);
  Ir compare(std::string_view relation, const Ir& a, std::uint64_t b) {
    return compare(relation, a, constant(a.type, b));
  }
  Ir select(const Ir& condition, const Ir& a, const Ir& b);
  Ir cast(std::string_view operation, const Ir& a, IrType to);
  /// The same bits as another type.
  Ir as(const Ir& a, IrType type) { return cast("bitcast", a, type); }
  Ir resize(const Ir& a, int bits, bool is_signed = false);
  /// `llvm.NAME`, overloaded on its first argument's type, which is also that of its result.
  Ir intrinsic(std::string_view name, const std::vector<Ir>& arguments);
  /// `callee` is a pointer, or a name that starts with `@`, which is then declared.
  Ir call(std::optional<IrType> result, const std::string& callee,
          const std::vector<Ir>& arguments);
  /// Calls a function of this module that gives nothing. `write` writes its body at the first call
  /// with that name; its parameters are `%p0`, `%p1` and so on.
  void call_own(const std::string& name, const std::vector<Ir>& arguments,
                const std::function<void(IrWriter&)>& write);
  /// As an intrinsic's name has it.
  [[nodiscard]] static std::string suffix_of(IrType type);

  // Vectors.
  Ir splat(const Ir& a, int lanes);
  /// Picks from `a`, and from `b` after it if that is given.
  Ir shuffle(const Ir& a, int lanes, const std::function<std::int64_t(int)>& index,
             const Ir* b = nullptr);
  /// Of vectors of one type, whose count is a power of two.
  Ir concatenate(std::vector<Ir> parts);
  /// A vector of predicates from a set: element `i` is the bit `bit(i)`.
  Ir spread_bits(const Ir& set, int lanes, const std::function<int(int)>& bit);
  Ir extract(const Ir& vector, const Ir& index);
  Ir assemble(const std::vector<Ir>& elements);

  // Memory.
  /// `table[index]`, from a constant of the module.
  Ir look_up(const std::vector<std::uint32_t>& table, const Ir& index);
  Cell variable(IrType type);
  /// One of a few buffers of 32 elements, for use within one operation.
  Cell scratch(int number, IrType type);
  Ir offset(const Ir& pointer, const Ir& bytes);
  Ir offset(const Ir& pointer, std::int64_t bytes) {
    return bytes == 0 ? pointer : offset(pointer, i64(bytes));
  }
  Cell element_of(const Cell& vector, const Ir& index);
  Ir load(const Cell& cell);
  void store(const Cell& cell, const Ir& value);
  /// One that LLVM must leave as it is.
  void store_volatile(const Cell& cell, const Ir& value);
  /// Puts the old elements back where `mask` is false, so no other thread may see the memory.
  void store_blended(const Cell& cell, const Ir& mask, const Ir& value);
  /// With every lane on, so that LLVM needs no branches where the processor has no good gather.
  Ir gather(IrType type, const Ir& pointers);
  void scatter(const Ir& pointers, const Ir& values);
  /// Tells LLVM that the old value is no longer needed.
  void forget(const Cell& cell) { store(cell, {cell.type, "undef"}); }

  // Control.
  void line(std::string_view text);
  [[nodiscard]] std::string make_label();
  void place(const std::string& label);
  void jump(const std::string& label);
  void branch(const Ir& condition, const std::string& yes, const std::string& no,
              Odds odds = Odds::unknown);
  /// A body may end in a jump or a return of its own.
  void when(const Ir& condition, Odds odds, const Body& yes, const Body& no = {});
  void leave(const Ir& result);
  /// Calls `body` with the index of each bit that is set, as an i32.
  void for_each_bit(const Ir& set, const std::function<void(const Ir&)>& body);
  Ir first_bit(const Ir& set);

 private:
  std::vector<std::string> text_ = {""};
  Gap current_ = 0;
  Gap allocations_ = 0;
  bool block_is_open_ = false;
  std::uint64_t names_ = 0;
  std::set<std::string> declarations_;
  std::map<std::vector<std::uint32_t>, std::string> tables_;
  std::set<std::string> own_functions_;
  std::vector<std::optional<Ir>> scratch_;
};

}  // namespace heddle::cpu
