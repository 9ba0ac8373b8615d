#include "trial.hpp"

#include <fmt/core.h>

#include <bit>
#include <chrono>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace heddle::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// NaN as a `float` and -1 as an `int`, so that an element that is not written fails.
constexpr std::uint32_t unwritten = 0xffffffff;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::string read_source(const Side& side, const std::filesystem::path& kernels,
                        const std::string& name) {
  const std::filesystem::path path = kernels / (name + std::string(side.extension()));
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

Trial::Trial(Side& side, const Workload& workload, const std::filesystem::path& kernels)
    : side_(side), name_(workload.name), problem_(workload.make_problem()) {
  // The first build in a process also loads the compiler.
  side_.build(read_source(side_, kernels, "empty"), "empty", {1, 1});
  side_.launch_and_wait({1, 1}, {1, 1});

  bind_arguments();
  const std::string source = read_source(side_, kernels, name_);
  const Clock::time_point start = Clock::now();
  plan_ = side_.build(source, name_, problem_.block);
  side_.launch_and_wait({1, 1}, problem_.block);
  build_milliseconds_ = milliseconds_since(start);
}

void Trial::bind_arguments() {
  for (std::size_t i = 0; i < problem_.arguments.size(); ++i) {
    const auto& argument = problem_.arguments[i];
    if (const auto* input = std::get_if<Input>(&argument)) {
      side_.add_buffer(input->values.size() * sizeof(float));
      side_.upload(i, std::as_bytes(std::span(input->values)));
    } else if (const auto* output = std::get_if<Output>(&argument)) {
      side_.add_buffer(output->expected.size() * sizeof(float));
      reset(i, *output);
    } else if (const auto* integer = std::get_if<int>(&argument)) {
      side_.add_number(*integer);
    } else {
      side_.add_number(std::get<float>(argument));
    }
  }
}

double Trial::sample_milliseconds() {
  for (std::size_t i = 0; i < problem_.arguments.size(); ++i) {
    if (const auto* output = std::get_if<Output>(&problem_.arguments[i])) reset(i, *output);
  }
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < problem_.launches_per_sample; ++i) {
    side_.launch_and_wait(problem_.grid, problem_.block);
  }
  const double milliseconds = milliseconds_since(start) / problem_.launches_per_sample;
  for (std::size_t i = 0; i < problem_.arguments.size(); ++i) {
    if (const auto* output = std::get_if<Output>(&problem_.arguments[i])) check(i, *output);
  }
  return milliseconds;
}

void Trial::reset(std::size_t argument, const Output& output) {
  if (!output.initial.empty()) {
    side_.upload(argument, std::as_bytes(std::span(output.initial)));
    return;
  }
  words_.assign(output.expected.size(), unwritten);
  side_.upload(argument, std::as_bytes(std::span(words_)));
}

void Trial::check(std::size_t argument, const Output& output) {
  words_.resize(output.expected.size());
  side_.download(argument, std::as_writable_bytes(std::span(words_)));
  for (std::size_t i = 0; i < words_.size(); ++i) {
    const float value = output.is_integer ? static_cast<float>(std::bit_cast<int>(words_[i]))
                                          : std::bit_cast<float>(words_[i]);
    const auto [low, high] = output.expected[i];
    if (low <= value && value <= high) continue;
    throw std::runtime_error(fmt::format("{} is wrong: element {} is {}, not from {} to {}", name_,
                                         i, value, low, high));
  }
}

}  // namespace heddle::bench
