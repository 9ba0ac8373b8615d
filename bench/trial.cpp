#include "trial.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace heddle::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// NaN as a `float` and -1 as an `int`, so that an element that is not written fails.
constexpr std::byte unwritten{0xff};

std::size_t size_bytes(const Output& output) {
  return output.expected.size() * (output.element == Element::u8 ? 1 : 4);
}

template <class T>
float read(const std::vector<std::byte>& bytes, std::size_t index) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  return static_cast<float>(value);
}

float element_at(const std::vector<std::byte>& bytes, std::size_t index, Element element) {
  if (element == Element::f32) return read<float>(bytes, index);
  return element == Element::i32 ? read<int>(bytes, index) : read<std::uint8_t>(bytes, index);
}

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
  const double with_launch = milliseconds_since(start);
  const Clock::time_point again = Clock::now();
  side_.launch_and_wait({1, 1}, problem_.block);
  build_milliseconds_ = with_launch - milliseconds_since(again);
}

void Trial::bind_arguments() {
  for (std::size_t i = 0; i < problem_.arguments.size(); ++i) {
    const auto& argument = problem_.arguments[i];
    if (const auto* input = std::get_if<Input>(&argument)) {
      side_.add_buffer(input->bytes.size());
      side_.upload(i, input->bytes);
    } else if (const auto* output = std::get_if<Output>(&argument)) {
      side_.add_buffer(size_bytes(*output));
      reset(i, *output);
    } else {
      side_.add_number(std::get<Number>(argument));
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
  if (output.initial.empty()) bytes_.assign(size_bytes(output), unwritten);
  side_.upload(argument, output.initial.empty() ? bytes_ : output.initial);
}

void Trial::check(std::size_t argument, const Output& output) {
  bytes_.resize(size_bytes(output));
  side_.download(argument, bytes_);
  for (std::size_t i = 0; i < output.expected.size(); ++i) {
    const float value = element_at(bytes_, i, output.element);
    const auto [low, high] = output.expected[i];
    if (low <= value && value <= high) continue;
    throw std::runtime_error(fmt::format("{} is wrong: element {} is {}, not from {} to {}", name_,
                                         i, value, low, high));
  }
}

}  // namespace heddle::bench
