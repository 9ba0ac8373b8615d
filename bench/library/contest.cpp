#include "contest.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <stdexcept>
#include <thread>

namespace heddle::bench {
namespace {

constexpr int samples_per_turn = 3;

/// Idle workers spin for a while before they sleep, and would take a core from the next side.
void wait_until_threads_sleep() {
  for (int attempt = 0; attempt < 500; ++attempt) {
    const std::clock_t before = std::clock();
    // Longer than the system's tick, by which it counts the time of running threads.
    std::this_thread::sleep_for(std::chrono::milliseconds(12));
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
  throw std::runtime_error("an idle thread keeps spinning, so the sides cannot take fair turns");
}

void take_turn(const Contender& side, int calls, const Stopwatch& stopwatch,
               std::vector<double>& times) {
  const auto work = [&] {
    for (int i = 0; i < calls; ++i) side.run();
  };
  wait_until_threads_sleep();
  stopwatch(work);
  for (int sample = 0; sample < samples_per_turn; ++sample) {
    side.problem.output->reset();
    times.push_back(stopwatch(work) / calls);
    side.problem.output->check(side.name);
  }
}

}  // namespace

std::vector<Score> hold(const Contest& contest, int rounds, const Stopwatch& stopwatch) {
  std::vector<Contender> sides = {contest.heddle};
  sides.insert(sides.end(), contest.peers.begin(), contest.peers.end());
  for (const Contender& side : sides) side.problem.output->reset();

  std::vector<std::vector<double>> times(sides.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < sides.size(); ++turn) {
      const std::size_t i = (round + turn) % sides.size();
      take_turn(sides[i], contest.calls_per_sample,
                contest.stopwatch ? contest.stopwatch : stopwatch, times[i]);
    }
  }

  std::vector<Score> scores(sides.size());
  for (std::size_t i = 0; i < sides.size(); ++i) {
    std::ranges::sort(times[i]);
    scores[i] = {sides[i].name, times[i][times[i].size() / 2], sides[i].problem.work};
  }
  std::ranges::sort(scores.begin() + 1, scores.end(), std::greater(), &Score::per_second);
  return scores;
}

double host_milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace heddle::bench
