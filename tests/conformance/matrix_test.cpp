// The forms of `mma` and `wgmma`, against the places that the ISA gives for each shape's elements.

#include <fmt/format.h>

#include <functional>
#include <map>
#include <utility>

#include "base/float_format.hpp"
#include "conformance/case_value.hpp"
#include "ptx/requirements.hpp"
#include "support/devices.hpp"
#include "support/every_form.hpp"
#include "support/nvidia_tools.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Type;

/// A row and a column; for B, a column and a row.
using Place = std::pair<int, int>;

Place place_in_a(Type type, int m, int lane, int i) {
  const int group = lane / 4;
  const int thread = lane % 4;
  switch (bits_of(type)) {
    case 4: return {group + i / 8 % 2 * 8, thread * 8 + i % 8 + i / 16 * 32};
    case 8: return {group + i / 4 % 2 * 8, thread * 4 + i % 4 + i / 8 * 16};
    case 16: return {group + i / 2 % 2 * 8, thread * 2 + i % 2 + i / 4 * 8};
    default: return m == 8 ? Place{group, thread} : Place{group + i % 2 * 8, thread + i / 2 * 4};
  }
}

Place place_in_b(Type type, int lane, int i) {
  const int packed = std::max(32 / bits_of(type), 1);
  return {lane / 4, lane % 4 * packed + i % packed + i / packed * 4 * packed};
}

Place place_in_c(int lane, int i) {
  return {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i % 2 + i / 4 * 8};
}

/// The four products of sm_70's shape lie one under another here.
Place place_in_quad_pair(int lane, int line, int k) {
  return {lane / 4 % 4 * 8 + lane / 16 * 4 + line, k};
}

std::uint64_t encode(Type type, int value) {
  switch (type) {
    case Type::e4m3: return FloatFormat{4, 3}.encode(value);
    case Type::e5m2: return FloatFormat{5, 2}.encode(value);
    case Type::f16: return f16_format.encode(value);
    case Type::bf16: return bf16_format.encode(value);
    case Type::tf32:
    case Type::f32: return f32_format.encode(value);
    case Type::f64: return f64_format.encode(value);
    default: return static_cast<std::uint32_t>(value) & UINT32_MAX >> (32 - bits_of(type));
  }
}

/// Small whole numbers that every type holds, the same each time.
int entry(char matrix, Type type, Place place) {
  std::uint32_t hash = matrix << 20 | place.first << 10 | place.second;
  for (int round = 0; round < 3; ++round) hash = (hash ^ hash >> 15) * 0x9e37'79b1;
  const auto number = static_cast<int>(hash % 7);
  return kind_of(type) == ptx::TypeKind::unsigned_integer ? 2 * number : number - 3;
}

/// Writes a kernel in which each thread loads its fragments from words of its own, and stores D's.
class Trial {
 public:
  explicit Trial(int threads) : inputs_(threads), expected_(threads) {}

  /// Gives the registers, in braces. `value` takes a thread and the number of its element.
  std::string input(Type type, int elements, const std::function<int(int, int)>& value) {
    return add(type, elements, value, inputs_, "ld.global.b{0} {1}, [%in+{2}];\n", code_);
  }
  std::string output(Type type, int elements, const std::function<int(int, int)>& value) {
    return add(type, elements, value, expected_, "st.global.b{0} [%out+{2}], {1};\n", stores_);
  }
  void write(const std::string& code) { code_ += code + std::exchange(stores_, {}); }

  [[nodiscard]] std::string ptx(const ptx::Target& target) const {
    return fmt::format(R"(.version 8.4
.target {}
.address_size 64
.visible .entry trial(.param .u64 in, .param .u64 out) {{
.shared .align 128 .b8 tiles[8192];
.reg .b32 %thread, %at, %r<{count}>;
.reg .b64 %in, %out, %descriptor, %d<{count}>;
mov.u32 %thread, %tid.x; ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
mad.wide.u32 %in, %thread, {}, %in; mad.wide.u32 %out, %thread, {}, %out;
{}}})",
                       target.to_string(), 8 * inputs_[0].size(), 8 * expected_[0].size(), code_,
                       fmt::arg("count", registers_));
  }

  void check(const Module& module, const Stream& stream) const {
    std::vector<std::uint64_t> in;
    for (const auto& words : inputs_) in.insert(in.end(), words.begin(), words.end());
    const std::size_t each = expected_[0].size();
    const Buffer out = stream.upload(std::vector<std::uint64_t>(each * expected_.size()));
    stream.launch(module.kernel("trial"), {.block = {static_cast<unsigned>(inputs_.size())}},
                  {stream.upload(in), out});
    const std::vector<std::uint64_t> found = stream.download(out);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::uint64_t word = found[i];
      ASSERT_EQ(word, expected_[i / each][i % each])
          << "thread " << i / each << " at [%out+" << i % each * 8 << "] of\n"
          << code_;
    }
  }

 private:
  using Words = std::vector<std::vector<std::uint64_t>>;  // by thread; one for each register

  std::string add(Type type, int elements, const std::function<int(int, int)>& value, Words& words,
                  const char* access, std::string& code) {
    const int bits = std::max(bits_of(type), 32);
    const int packed = bits / bits_of(type);
    std::vector<std::string> names(elements / packed);
    for (int reg = 0; reg < std::ssize(names); ++reg) {
      names[reg] = fmt::format("%{}{}", bits == 64 ? 'd' : 'r', registers_++);
      code += fmt::format(fmt::runtime(access), bits, names[reg], 8 * words[0].size());
      for (int thread = 0; thread < std::ssize(words); ++thread) {
        std::uint64_t& word = words[thread].emplace_back();
        for (int i = 0; i < packed; ++i)
          word |= encode(type, value(thread, reg * packed + i)) << (i * bits_of(type));
      }
    }
    return fmt::format("{{{}}}", fmt::join(names, ", "));
  }

  Words inputs_;
  Words expected_;
  std::string code_;
  std::string stores_;
  int registers_ = 0;
};

int product_at(const Form& form, Place place, int first_column = 0) {
  int sum = 0;
  for (int k = 0; k < form.shape().k; ++k)
    sum += entry('a', form.second_type(), {place.first, k}) *
           entry('b', form.third_type(), {first_column + place.second, k});
  return sum;
}

void add_mma(const Form& form, Trial& trial) {
  const auto shape = form.shape();
  const bool in_pairs = shape.k == 4 && form.second_type() == Type::f16;
  const int threads = in_pairs ? 8 : 32;
  const auto in_a_pair = [](bool by_lines, int lane, int i) {
    return by_lines ? place_in_quad_pair(lane, lane % 4, i) : place_in_quad_pair(lane, i, lane % 4);
  };
  const auto of_c = [&](Type type, int lane, int i) {
    if (!in_pairs) return place_in_c(lane, i);
    return type == Type::f16 ? in_a_pair(true, lane, i)
                             : place_in_quad_pair(lane, (lane & 1) + (i & 2), (i & 5) + (lane & 2));
  };
  const bool is_row_col = form.has(Modifier::row_col);
  const std::string a =
      trial.input(form.second_type(), shape.m * shape.k / threads, [&](int lane, int i) {
        return entry('a', form.second_type(),
                     in_pairs ? in_a_pair(is_row_col || form.has(Modifier::row_row), lane, i)
                              : place_in_a(form.second_type(), shape.m, lane, i));
      });
  const std::string b =
      trial.input(form.third_type(), shape.k * shape.n / threads, [&](int lane, int i) {
        return entry('b', form.third_type(),
                     in_pairs ? in_a_pair(is_row_col || form.has(Modifier::col_col), lane, i)
                              : place_in_b(form.third_type(), lane, i));
      });
  const int sums = shape.m * shape.n / threads;
  // No sum is 0, whose sign is open.
  const auto added = [](Place place) { return 1000 + entry('c', Type::s32, place); };
  const std::string c = trial.input(form.fourth_type(), sums, [&](int lane, int i) {
    return added(of_c(form.fourth_type(), lane, i));
  });
  const std::string d = trial.output(form.type(), sums, [&](int lane, int i) {
    const Place place = of_c(form.type(), lane, i);
    return added(place) + product_at(form, place, in_pairs ? place.first / 8 * 8 : 0);
  });
  trial.write(fmt::format("{} {}, {}, {}, {};\n", form.to_string(), d, a, b, c));
}

/// With A in registers, and B in core matrices of 8 rows of 16 bytes. Floats negate B.
void add_wgmma(const Form& form, Trial& trial) {
  const int n = form.shape().n;
  const int depth = form.shape().k;
  const auto in_warp = [](int thread, Place place) {
    return Place{thread / 32 * 16 + place.first, place.second};
  };
  const std::string b = trial.input(form.third_type(), depth / 2, [&](int thread, int i) {
    return entry('b', form.third_type(),
                 {thread / 16 * 8 + thread % 8, thread / 8 % 2 * depth / 2 + i});
  });
  const std::string a = trial.input(form.second_type(), depth / 2, [&](int thread, int i) {
    return entry('a', form.second_type(),
                 in_warp(thread, place_in_a(form.second_type(), 16, thread % 32, i)));
  });
  const bool is_integer = form.type() == Type::s32;
  const std::string c =
      trial.input(form.type(), n / 2, [](int thread, int i) { return 1000 + thread + i; });
  const std::string d = trial.output(form.type(), n / 2, [&](int thread, int i) {
    return 1000 + thread + i +
           (is_integer ? 1 : -1) * product_at(form, in_warp(thread, place_in_c(thread % 32, i)));
  });
  std::string moves;
  const std::vector<std::string> from = split(c.substr(1, c.size() - 2), ',');
  const std::vector<std::string> to = split(d.substr(1, d.size() - 2), ',');
  for (std::size_t i = 0; i < from.size(); ++i)
    moves += fmt::format("mov.b32 {}, {};\n", to[i], from[i]);
  trial.write(fmt::format(
      R"({}mov.u32 %at, tiles; cvt.u64.u32 %descriptor, %at; bfe.u64 %descriptor, %descriptor, 4, 14;
or.b64 %descriptor, %descriptor, 0x1000080000; mad.lo.u32 %at, %thread, 16, %at;
bar.sync 0; st.shared.v4.b32 [%at], {}; fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;
{} {}, {}, %descriptor, 1{}{};
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
)",
      moves, b, form.to_string(), d, a, is_integer ? "" : ", 1, -1", depth == 16 ? ", 0" : ""));
}

/// One for each target.
const std::map<int, Trial>& trials_of(ptx::Opcode opcode) {
  static std::map<ptx::Opcode, std::map<int, Trial>> all;
  std::map<int, Trial>& trials = all[opcode];
  if (!trials.empty()) return trials;
  for (const Form& form : every_form(opcode)) {
    const bool of_a_warp = opcode == ptx::Opcode::mma;
    if (!of_a_warp && form.shape().n != 24) continue;
    const int target = std::max(requirements_of(form).target, 75);
    (of_a_warp ? add_mma : add_wgmma)(
        form, trials.try_emplace(target, of_a_warp ? 32 : 128).first->second);
  }
  return trials;
}

class MatrixForms : public OnEveryDevice {
 protected:
  void check(ptx::Opcode opcode, char suffix) {
    HEDDLE_SKIP_UNLESS(!on_opencl(), "Not on OpenCL: it has no tensor cores");
    const ComputeCapability own = device().info().compute_capability;
    const int newest = 10 * own.major + own.minor;
    for (const auto& [target, trial] : trials_of(opcode)) {
      if (on_gpu() && (suffix == 0 ? target > newest : target != newest)) continue;
      trial.check(load(Program(trial.ptx({target, suffix}))), stream());
    }
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(MatrixForms);

TEST_P(MatrixForms, OfAWarp) { check(ptx::Opcode::mma, 0); }
TEST_P(MatrixForms, OfFourWarps) { check(ptx::Opcode::wgmma_mma, 'a'); }

TEST(MatrixTrials, PassPtxas) {
  HEDDLE_NEEDS_PTXAS();
  for (const ptx::Opcode opcode : {ptx::Opcode::mma, ptx::Opcode::wgmma_mma}) {
    for (const auto& [number, trial] : trials_of(opcode)) {
      const ptx::Target target{number, opcode == ptx::Opcode::mma ? '\0' : 'a'};
      const Assembly assembly = assemble_with_ptxas(trial.ptx(target), target.to_string());
      EXPECT_TRUE(assembly.ok) << assembly.log;
    }
  }
}

}  // namespace
}  // namespace heddle::test
