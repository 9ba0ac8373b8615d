// Threads that work together: warps, barriers and atomics.

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "dsl/fixture.hpp"
#include "support/refusal.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using Int = Val<int>;
using std::int64_t;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_P(Dsl, ShufflesReadTheRightLaneWithinTheirWidth) {
  for (const int width : {32, 8}) {
    const auto traced = [&](Int t) {
      const ShuffleOptions options{.width = width};
      return shuffle(t, lane_index() * 5 - 7, options) + (shuffle_up(t, 3, options) << 8) +
             (shuffle_down(t, t % 4, options) << 16) + (shuffle_xor(t, 5, options) << 24);
    };
    const auto expected = [&](int t) {
      const int place = t % width;
      return t - place + ((t * 5 - 7) & (width - 1)) + ((place < 3 ? t : t - 3) << 8) +
             ((place + t % 4 < width ? t + t % 4 : t) << 16) + ((t ^ 5) << 24);
    };
    expect_each_thread(traced, expected, 64);
  }
}

TEST_P(Dsl, ValuesOfEveryTypeAreShuffledAndMatched) {
  const auto numbers = [](Int t) {
    return std::tuple(t % 3 == 0, cast<std::int8_t>(-(t % 3)), cast<Half>(t % 3),
                      cast<BFloat16>(t % 3), pack(Half(1), cast<Half>(t % 3)), cast<float>(t % 3),
                      cast<double>(t % 3) / 7, cast<int64_t>(t % 3) << 40);
  };
  const auto equal = []<class T>(const Val<T>& a, const Val<T>& b) {
    if constexpr (std::same_as<T, Packed<Half>>) {
      return bit_cast<int>(a) == bit_cast<int>(b);
    } else {
      return a == b;
    }
  };
  const auto traced = [&](Int t) {
    const auto own = numbers(t);
    const auto other = numbers(t ^ 1);
    Var<int> right;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((right += cast<int>(equal(shuffle_xor(get<I>(own), 1), get<I>(other)))), ...);
      ((right +=
        cast<int>((warp_match_any(get<I>(own)) == 0x4924'9249) & !warp_match_all(get<I>(own)))),
       ...);
    }(std::make_index_sequence<8>());
    return right + 100 * cast<int>(warp_match_all(cast<double>(t / 32)));
  };
  expect_each_thread(traced, [](int t) { return t % 3 == 0 ? 116 : 108; }, 32);
}

TEST_P(Dsl, VotesCountOnlyTheMembers) {
  const auto traced = [](Int t) {
    const Val odd = warp_ballot(t % 2 == 1);
    Var<int> result = cast<int>(warp_any(t == 40)) + 2 * cast<int>(warp_all(t < 44));
    when(t % 2 == 1, [&] {
      result += 4 * cast<int>(warp_all(t % 2 == 1, odd)) + 8 * popcount(warp_ballot(t > 20, odd));
      result += 256 * shuffle(t, 3, {.members = odd});
      const Val active = active_lanes();
      result += cast<int>((active & ~odd) | (~active & 1u << lane_index()));
    });
    return Int(result);
  };
  expect_each_thread(traced, [](int t) {
    return (t < 32 ? 2 : 1) + (t % 2 == 1 ? 4 + 8 * 6 + 256 * (t < 32 ? 3 : 35) : 0);
  });
}

TEST_P(Dsl, WarpsReduceIntegers) {
  const auto kernel = [](Ptr<int> out) {
    const Int x = lane_index() * 3 - 20;
    const Val bits = cast<unsigned>(x);
    const std::array results{warp_sum(x),
                             warp_min(x),
                             warp_max(x),
                             cast<int>(warp_min(bits)),
                             cast<int>(warp_max(bits)),
                             warp_and(x | 6),
                             warp_or(x & 48),
                             warp_xor(select(x < -14, x, 0))};
    when(lane_index() == 9, [&] {
      for (int i = 0; i < 8; ++i) out[i] = results[i];
    });
  };
  EXPECT_THAT(run<int>(8, {.block = {32}}, kernel),
              ElementsAre(3 * 496 - 640, -20, 73, 1, -2, 6, 48, -20 ^ -17));
}

TEST_P(Dsl, BarriersVoteAndOrderSharedMemory) {
  const auto traced = [](Int t) {
    const Ptr cells = shared_array<int>(64);
    cells[t] = t;
    warp_barrier();
    const Int neighbour = cells[t ^ 1];
    return neighbour + 100 * barrier_count(t % 3 == 0) + 10'000 * cast<int>(barrier_any(t == 63)) +
           20'000 * cast<int>(barrier_all(t != 63)) + 40'000 * cast<int>(barrier_all(true));
  };
  expect_each_thread(traced, [](int t) { return (t ^ 1) + 2200 + 50'000; }, 64);
}

TEST_P(Dsl, AWarpWaitsForAnotherAtANamedBarrier) {
  const auto traced = [](Int t) {
    const Ptr cells = shared_array<int>(32);
    Var<int> result;
    when(t < 32, [&] {
      barrier(3, 64);
      result = cells[t];
    });
    when(t >= 64, [&] {
      cells[t - 64] = t;
      barrier_arrive(3, 64);
    });
    return Int(result);
  };
  const auto check = [&] {
    expect_each_thread(traced, [](int t) { return t < 32 ? t + 64 : 0; }, 96);
  };
  if (!on_opencl()) return check();
  HEDDLE_EXPECT_ERROR(check(), unsupported, "together_test.cpp", "for part of a block");
}

void pass_along(Ptr<int> cells) {
  const Int own = block_index().y * grid_size().x + block_index().x;
  for_range(0, 5, [&](Int) {
    const Int next = cells[(own + 1) % 12];
    grid_barrier();
    when(thread_index().x == 39, [&] { cells[own] = next * 2 + own; });
    grid_barrier();
  });
}

TEST_P(Dsl, AGridBarrierWaitsForEveryBlock) {
  if (!features().waiting_blocks) {
    HEDDLE_EXPECT_ERROR(build(pass_along), unsupported, "together_test.cpp");
    return;
  }
  std::vector<int> wanted(12);
  for (int turn = 0; turn < 5; ++turn) {
    std::rotate(wanted.begin(), wanted.begin() + 1, wanted.end());
    for (int i = 0; i < 12; ++i) wanted[i] = wanted[i] * 2 + i;
  }
  EXPECT_EQ(run<int>(12, {.grid = {4, 3}, .block = {40}, .cooperative = true}, pass_along), wanted);
}

TEST_P(Dsl, AGridBarrierSaysThatItNeedsACooperativeLaunch) {
  if (on_gpu()) GTEST_SKIP() << "No GPU: one that has failed is lost to the other tests";
  HEDDLE_SKIP_UNLESS(features().waiting_blocks, "Not on OpenCL: its blocks cannot wait");
  HEDDLE_EXPECT_ERROR(run<int>(12, {.grid = {4, 3}, .block = {40}}, pass_along), assertion,
                      "together_test.cpp", "cooperative launch");
}

/// 120 threads update one element for each operation, in global or in shared memory.
template <class T>
void expect_updates(Dsl& test, bool in_shared, AtomicOptions options) {
  const DeviceFeatures& features = test.stream().device().info().features;
  if (sizeof(T) == 8 && !features.atomics_64) return;
  if (!features.waiting_blocks) options.scope = MemoryScope::block;
  const auto kernel = [&](Ptr<T> scratch, Ptr<double> out) {
    const Int t = thread_index().x;
    const Ptr<T> cells = in_shared ? shared_array<T>(8) : scratch;
    when(t < 8, [&] { atomic_store(cells + t, 50); });
    barrier();
    const Val own = cast<T>(t);
    out[8 + t] = cast<double>(atomic_add(cells, 1, options));
    atomic_min(cells + 1, own + 7, options);
    atomic_max(cells + 2, own, options);
    out[128 + t] = cast<double>(atomic_exchange(cells + 3, own, options));
    const Val won = atomic_compare_exchange(cells + 4, 50, own + 100, options) == 50;
    const Int winners = barrier_count(won);
    when(won, [&] { out[4] = cast<double>(cells[4] - own) + cast<double>(winners); });
    when(t < 4, [&] { out[t] = cast<double>(atomic_load(cells + t)); });
  };
  const Stream& stream = test.stream();
  const Buffer<double> out(stream.device(), 248);
  stream.launch(test.build(kernel), {.block = {120}}, Buffer<T>(stream.device(), 8), out);
  const std::vector<double> results = stream.download(out);
  EXPECT_THAT(std::span(results).first(5), ElementsAre(170, 7, 119, testing::_, 101));

  std::vector<double> wanted(120);
  std::iota(wanted.begin(), wanted.end(), 50);
  EXPECT_TRUE(std::ranges::is_permutation(std::span(results).subspan(8, 120), wanted));
  std::vector<double> exchanged(results.begin() + 128, results.end());
  exchanged.push_back(results[3]);
  std::iota(wanted.begin(), wanted.end(), 0);
  wanted.push_back(50);
  EXPECT_TRUE(std::ranges::is_permutation(exchanged, wanted));
}

TEST_P(Dsl, AtomicsLoseNoUpdateOfAnyType) {
  using enum MemoryOrder;
  expect_updates<int>(*this, false, {});
  expect_updates<unsigned>(*this, true, {acquire, MemoryScope::block});
  expect_updates<int64_t>(*this, false, {release, MemoryScope::system});
  expect_updates<std::uint64_t>(*this, true, {});
  expect_updates<float>(*this, false, {sequential});
  expect_updates<double>(*this, true, {acquire_release});
  expect_updates<Half>(*this, false, {relaxed, MemoryScope::block});
  expect_updates<BFloat16>(*this, true, {});
}

TEST_P(Dsl, AtomicsOnBitsCountersPairsAndNans) {
  const auto kernel = [](Ptr<unsigned> out) {
    const Val t = cast<unsigned>(global_index());
    atomic_or(out, 1u << t % 20);
    atomic_xor(out + 1, t);
    atomic_and(out + 2, ~(1u << t % 20));
    atomic_increment(out + 3, 6);
    atomic_decrement(out + 4, 6);
    atomic_add(pointer_cast<Packed<Half>>(out + 5), Packed{Half(1), Half(-2)});
    atomic_add(pointer_cast<Packed<BFloat16>>(out + 6), Packed{BFloat16(1), BFloat16(-2)});
    atomic_max(pointer_cast<float>(out + 7), -1 - cast<float>(t));
    atomic_min(pointer_cast<int>(out + 8), 5 - cast<int>(t));
  };
  const Buffer out = stream().upload(std::vector<unsigned>{0, 0, ~0u, 0, 0, 0, 0, 0x7fc0'0000, 0});
  stream().launch(build(kernel), {.grid = {3}, .block = {43}}, out);
  EXPECT_THAT(stream().download(out), ElementsAre(0xf'ffff, 128, 0xfff0'0000, 129 % 7, 7 - 129 % 7,
                                                  0xdc08'5808, 0xc381'4301, 0xbf80'0000, -123));
}

TEST_P(Dsl, ALockFromAcquireAndReleaseGuardsPlainAccesses) {
  const auto kernel = [](Ptr<int> cells) {
    while_loop(
        [&] { return atomic_compare_exchange(cells, 0, 1, {.order = MemoryOrder::acquire}) != 0; },
        [] {});
    cells[1] += 1;
    atomic_store(cells, 0, {.order = MemoryOrder::release});
  };
  if (!features().waiting_blocks) {
    HEDDLE_EXPECT_ERROR(build(kernel), unsupported, "together_test.cpp", "orders memory");
    return;
  }
  EXPECT_THAT(run<int>(2, {.grid = {4}, .block = {40}}, kernel), ElementsAre(0, 160));
}

TEST(Together, KernelsStayOnTheVectorPath) {
  const auto program = trace("k", [](Ptr<float> p) {
    atomic_max(p, sin(shuffle_xor(p[thread_index().x], 1)));
    grid_barrier();
    device_printf("%d", barrier_count(warp_any(p[0] > 0)));
  });
  const Device cpu = Device::named("cpu");
  EXPECT_EQ(cpu.load(program).prepare({64}).path, cpu.load(trace("k", [] {})).prepare({64}).path);
}

TEST(Together, OrdersAndScopesReachTheInstructions) {
  using enum MemoryOrder;
  using enum MemoryScope;
  const auto program = trace("k", [](Ptr<int> p, Ptr<bool> flag) {
    atomic_add(p, 1, {acquire_release, system});
    atomic_store(flag, atomic_load(flag + 1, {sequential, block}), {release});
    fence();
    fence(system, release);
  });
  for (const char* form :
       {"atom.acq_rel.sys.global.add.s32", "membar.cta", "ld.acquire.cta.global.u8",
        "st.release.gpu.global.u8", "membar.gl", "fence.acq_rel.sys"}) {
    EXPECT_THAT(program.ptx(), HasSubstr(form));
  }
  EXPECT_EQ(target_of([](Ptr<int> p) { atomic_add(p, shuffle(p[1], 0)); }), 50);
  EXPECT_EQ(target_of([](Ptr<int> p) { atomic_add(p, 1, {acquire}); }), 70);
  EXPECT_EQ(target_of([](Ptr<int> p) { p[0] = warp_sum(p[1]); }), 80);
}

TEST(Together, WhatCannotWorkIsRefused) {
  using P = Ptr<int>;
  using enum MemoryOrder;
  expect_refused("not local", [](P) { atomic_add(local_array<int>(1), 1); });
  expect_refused("not constant", [](P) { (void)atomic_load(constant_array<int>("c")); });
  expect_refused("load must be relaxed, acquire", [](P p) { (void)atomic_load(p, {release}); });
  expect_refused("store must be", [](P p) { atomic_store(p, 1, {acquire_release}); });
  expect_refused("order nothing", [](P) { fence(MemoryScope::block, relaxed); });
  expect_refused("width of 12", [](P p) { (void)shuffle(p[0], 1, {.width = 12}); });
  expect_refused("0 to 31, but is 32", [](P p) { (void)shuffle_down(p[0], 32); });
  expect_refused("0 to 7, but is 8", [](P p) { (void)shuffle_xor(p[0], 8, {.width = 8}); });
  expect_refused("no members", [](P) { warp_barrier(0); });
  expect_refused("0 to 15, but is 16", [](P) { barrier(16, 64); });
  expect_refused("for 48 threads", [](P) { barrier_arrive(1, 48); });
}

}  // namespace
}  // namespace heddle::test
