#include "ptx/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "ptx/text.hpp"

struct heddle::detail::FormAccess {
  static int row(const ptx::Form& form) { return form.row_; }
};

namespace heddle::ptx {
namespace {

constexpr auto named_sets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Bits", "b16|b32|b64"},
    {"Signed", "s16|s32|s64"},
    {"Unsigned", "u16|u32|u64"},
    {"Integer", "Signed|Unsigned"},
    {"Word", "u32|s32|u64|s64"},
    {"Whole", "u8|s8|Integer"},
    {"Half", "f16|f16x2"},
    {"Brain", "bf16|bf16x2"},
    {"Quarter", "e4m3x2|e5m2x2"},
    {"Int", "u32|s32"},
    {"Stored", "b8|Bits|b128|Whole|f32|f64"},
    {"Round", "rn|rz|rm|rp"},
    {"Integral", "rni|rzi|rmi|rpi"},
    {"Logic", "and|or|xor"},
    {"Order", "eq|ne|lt|le|gt|ge"},
    {"Compare", "Order|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"Then", "add|min|max"},
    {"Vector", "v2|v4|v8"},
    {"Shared", "shared|shared::cta|shared::cluster"},
    {"Space", "global|Shared|local|param|param::func"},
    {"Scope", "cta|cluster|gpu|sys"},
    {"Release", "relaxed|release"},
    {"Ordering", "relaxed|acquire|release|acq_rel"},
    {"Evict",
     "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"Keep", "L2::evict_normal|L2::evict_first|L2::evict_last"},
    {"Rest", "L2::evict_first|L2::evict_unchanged"},
    {"Hint", "L2::cache_hint"},
    {"Fetch", "L2::64B|L2::128B|L2::256B"},
    {"Own", "shared|shared::cta"},
    {"Near", "cta|cluster"},
    {"Byte", "u8|s8"},
    {"Eighth", "e4m3|e5m2"},
    {"Layout", "row|col"},
    {"Layouts", "row.row|row.col|col.row|col.col"},
    {"Wmma", "m16n16k16|m8n32k16|m32n8k16"},
    {"Rank", "1d|2d|3d|4d|5d"},
    {"Counted", "mbarrier::complete_tx::bytes"},
    {"Arrive", "arrive|arrive_drop"},
});

constexpr auto missing = std::to_array<MissingFamily>({
    {"texture", "tex tld4 txq istypep"},
    {"surface", "suld sust sured suq"},
    {"sparse-matrix", "mma.sp mma.sp::ordered_metadata wgmma.mma_async.sp"},
    {"sm_100", "tcgen05 st.bulk clusterlaunchcontrol"},
    {"out-of-bounds", "fma.rn.oob"},
    {"multicast-memory", "multimem"},
});

struct ModifierText {
  std::string_view spelling;
  int version = 10;
  int target = 10;
};

constexpr auto modifier_texts = std::to_array<ModifierText>({
#define HEDDLE_MODIFIER(name, ...) {__VA_ARGS__},
#include "heddle/ptx/modifiers.def"
#undef HEDDLE_MODIFIER
});
static_assert(modifier_texts.size() <= 256, "Form keeps its modifiers in 256 bits");

constexpr auto mnemonics = std::to_array<std::string_view>({
#define HEDDLE_INSTRUCTION(name, mnemonic, ...) mnemonic,
#include "heddle/ptx/instructions.def"
#undef HEDDLE_INSTRUCTION
});

struct RowText {
  std::string_view modifiers;
  std::string_view operands;
  int version = 10;
  int target = 10;
  char suffix = '\0';
};

/// N, in a shape of the table, is each of its multiples up to `widest`.
constexpr std::uint16_t narrowest = 8;
constexpr std::uint16_t widest = 256;

void add_choices(std::string_view choices, ModifierGroup& group) {
  for (const std::string_view word : split(choices, '|')) {
    const auto* set = std::ranges::find_if(
        named_sets, [&](auto& row) { return row.first[0] == word[0] && row.first == word; });
    if (set != named_sets.end()) {
      add_choices(set->second, group);
    } else if (const auto type = type_named(word)) {
      group.types.push_back(*type);
    } else if (const auto modifier = modifier_named(word)) {
      group.modifiers.push_back(*modifier);
    } else if (const auto shape = shape_named(word)) {
      group.shapes.push_back(*shape);
    } else if (word.starts_with("m64nNk")) {
      for (int n = narrowest; n <= widest; n += narrowest)
        add_choices(fmt::format("m64n{}{}", n, word.substr(word.find('k'))), group);
    } else {
      fail_internally("the instruction table has the unknown word " + std::string(word));
    }
  }
}

ModifierGroup read_group(std::string_view text) {
  ModifierGroup group{.optional = text.starts_with('[')};
  add_choices(group.optional ? text.substr(1, text.size() - 2) : text, group);
  return group;
}

Role read_role(std::string_view text) {
  const std::string_view marks = text.substr(0, text.find_first_not_of("=?!#~{&%<|-"));
  const std::string_view word = text.substr(marks.size());
  const auto marked = [&](char mark) { return marks.find(mark) != std::string_view::npos; };
  Role role{.presence = marked('?') ? Role::Presence::optional : Role::Presence::always,
            .written = marked('='),
            .may_negate = marked('!'),
            .immediate_only = marked('#'),
            .may_be_wider = marked('~'),
            .per_element = marked('{'),
            .may_be_symbol = marked('&'),
            .may_be_special = marked('%'),
            .may_pack = marked('<'),
            .may_pair = marked('|'),
            .may_be_negative = marked('-')};
  if (word == "T") {
    role.kind = Role::Kind::first_type;
  } else if (word == "U") {
    role.kind = Role::Kind::second_type;
  } else if (word == "W") {
    role.kind = Role::Kind::wide_type;
  } else if (word == "A" || word == "B" || word == "C" || word == "D") {
    role.kind = Role::Kind::fragment;
    role.matrix = static_cast<Matrix>(word[0] - 'A');
  } else if (word == "address" || word == "tile") {
    role.kind = Role::Kind::address;
    role.has_coordinates = word == "tile";
  } else if (word == "length") {
    role.may_be_predicate = true;
    role.fixed_type = Type::u32;
  } else if (word == "blocks") {
    role.presence = Role::Presence::with_multicast;
    role.fixed_type = Type::b16;
  } else if (word == "label") {
    role.kind = Role::Kind::label;
  } else if (word == "targets") {
    role.kind = Role::Kind::targets;
  } else if (word == "call") {
    role.kind = Role::Kind::call;
  } else if (word == "condition") {
    role.presence = Role::Presence::with_logic;
  } else if (word == "policy") {
    role.presence = Role::Presence::with_cache_hint;
    role.fixed_type = Type::b64;
  } else if (word == "part" || word == "halves" || word == "bytes") {
    using enum Role::Selector;
    role.selector = word == "part" ? part : word == "halves" ? halves : bytes;
    role.fixed_type = Type::u32;
  } else {
    role.fixed_type = type_named(word).value();
  }
  return role;
}

std::vector<Row> read_rows(std::initializer_list<RowText> texts) {
  std::vector<Row> rows;
  for (const RowText& text : texts) {
    Row& row = rows.emplace_back();
    row.requirements = Requirements::of(text.version, text.target);
    row.requirements.is_specific = text.suffix == 'a';
    for (const auto group : split(text.modifiers, ' ')) row.groups.push_back(read_group(group));
    for (const auto role : split(text.operands, ' ')) row.roles.push_back(read_role(role));
  }
  return rows;
}

template <class Enum, class Table, class Name = std::identity>
std::optional<Enum> named(const Table& table, std::string_view name, Name name_of_entry = {}) {
  // One for each enumeration, and never destroyed, like the rows.
  static const auto* const index = [&] {
    auto* made = new std::unordered_map<std::string_view, Enum>(table.size());
    for (std::size_t i = 0; i < table.size(); ++i)
      made->try_emplace(std::invoke(name_of_entry, table[i]), static_cast<Enum>(i));
    return made;
  }();
  const auto found = index->find(name);
  return found == index->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Type Role::type_in(const Form& form) const {
  switch (kind) {
    case Kind::first_type: return form.type();
    case Kind::second_type: return form.second_type();
    case Kind::wide_type: return type_of(kind_of(form.type()), 2 * bits_of(form.type()));
    case Kind::fragment: return fragment_of(form, matrix).register_type;
    default: return fixed_type;
  }
}

std::optional<Opcode> opcode_named(std::string_view mnemonic) {
  return named<Opcode>(mnemonics, mnemonic);
}

std::optional<Modifier> modifier_named(std::string_view spelling) {
  return named<Modifier>(modifier_texts, spelling, &ModifierText::spelling);
}

std::optional<MatrixShape> shape_named(std::string_view spelling) {
  const std::size_t n = spelling.find('n');
  if (!spelling.starts_with('m') || n == std::string_view::npos) return std::nullopt;
  const std::size_t k = std::min(spelling.find('k', n), spelling.size());
  const auto number = [&](std::size_t letter, std::size_t end) -> std::uint16_t {
    if (letter == end) return 0;
    return read_whole<std::uint16_t>(spelling.substr(letter + 1, end - letter - 1)).value_or(0);
  };
  const MatrixShape shape{number(0, n), number(n, k), number(k, spelling.size())};
  return shape.m != 0 && name_of(shape) == spelling ? std::optional(shape) : std::nullopt;
}

std::string name_of(MatrixShape shape) {
  return fmt::format("m{}n{}", shape.m, shape.n) +
         (shape.k == 0 ? "" : fmt::format("k{}", shape.k));
}

std::string_view name_of(Opcode opcode) { return mnemonics[static_cast<std::size_t>(opcode)]; }

std::string_view name_of(Modifier modifier) {
  return modifier_texts[static_cast<std::size_t>(modifier)].spelling;
}

Requirements requirements_of(Modifier modifier) {
  const ModifierText& text = modifier_texts[static_cast<std::size_t>(modifier)];
  return Requirements::of(text.version, text.target);
}

std::span<const MissingFamily> missing_families() { return missing; }

std::span<const Row> rows_of(Opcode opcode) {
  // Each is read when it is first wanted, and never destroyed: a static destructor may still load a
  // module.
  switch (opcode) {
#define HEDDLE_INSTRUCTION(name, mnemonic, ...)                         \
  case Opcode::name: {                                                  \
    static const auto* const rows = new auto(read_rows({__VA_ARGS__})); \
    return *rows;                                                       \
  }
#include "heddle/ptx/instructions.def"
#undef HEDDLE_INSTRUCTION
  }
  return {};
}

const Row& row_of(const Form& form) {
  return rows_of(form.opcode())[detail::FormAccess::row(form)];
}

std::vector<Opcode> all_opcodes() {
  std::vector<Opcode> opcodes(mnemonics.size());
  for (std::size_t i = 0; i < opcodes.size(); ++i) opcodes[i] = static_cast<Opcode>(i);
  return opcodes;
}

std::vector<Modifier> modifiers_of(const Form& form) {
  std::vector<Modifier> modifiers;
  for (const ModifierGroup& group : row_of(form).groups) {
    std::ranges::copy_if(group.modifiers, std::back_inserter(modifiers),
                         [&](Modifier modifier) { return form.has(modifier); });
  }
  return modifiers;
}

std::vector<const Role*> roles_of(const Form& form) {
  using enum Modifier;
  const bool has_logic = form.has(and_) || form.has(or_) || form.has(xor_);
  const Row& row = row_of(form);
  std::vector<const Role*> roles;
  roles.reserve(row.roles.size());
  for (const Role& role : row.roles) {
    if (role.presence == Role::Presence::with_logic && !has_logic) continue;
    if (role.presence == Role::Presence::with_cache_hint && !form.has(cache_hint)) continue;
    if (role.presence == Role::Presence::with_multicast && !form.has(multicast)) continue;
    roles.push_back(&role);
  }
  return roles;
}

std::vector<const Role*> roles_of(const Form& form, std::size_t count) {
  std::vector<const Role*> roles = roles_of(form);
  if (roles.size() != count)
    std::erase_if(roles,
                  [](const Role* role) { return role->presence == Role::Presence::optional; });
  return roles;
}

std::string describe(Opcode opcode, const Row& row) {
  std::string text(name_of(opcode));
  for (const ModifierGroup& group : row.groups) {
    std::vector<std::string> words;
    words.reserve(group.modifiers.size() + group.types.size() + group.shapes.size());
    for (const Modifier modifier : group.modifiers) words.emplace_back(name_of(modifier));
    for (const Type type : group.types) words.emplace_back(name_of(type));
    for (const MatrixShape shape : group.shapes) words.push_back(name_of(shape));
    if (group.shapes.size() == widest / narrowest)
      words = {fmt::format("m64nNk{}", group.shapes[0].k)};
    const std::string choices = fmt::format(".{}", fmt::join(words, "|"));
    text += group.optional ? "{" + choices + "}" : choices;
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  pieces.reserve(1 + std::ranges::count(text, separator));
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace heddle::ptx
