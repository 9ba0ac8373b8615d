#include "backend/opencl/imposed_limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

struct Amount {
  std::string_view name;
  std::size_t Description::* limit;
};

struct Switch {
  std::string_view name;
  bool Abilities::* ability;
};

constexpr auto amounts = std::to_array<Amount>({{"threads", &Description::threads},
                                                {"local", &Description::local_bytes},
                                                {"memory", &Description::global_bytes}});

constexpr auto switches = std::to_array<Switch>({{"f64", &Abilities::f64},
                                                 {"atomics64", &Abilities::atomics_64},
                                                 {"denormals", &Abilities::f32_denormals},
                                                 {"exact_division", &Abilities::exact_division},
                                                 {"sub_groups", &Abilities::sub_groups}});

[[noreturn]] void refuse(std::string_view setting) {
  std::string forms;
  for (const Amount& amount : amounts) forms += fmt::format("{}=N, ", amount.name);
  for (const Switch& each : switches) forms += fmt::format("{}=0, ", each.name);
  fail(ErrorCode::invalid_argument, fmt::format("{} has '{}'", limits_variable, setting),
       {.remedy = fmt::format("Give any of {}with commas between them. N is above 0.", forms)});
}

void impose(std::string_view setting, Description& device) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) refuse(setting);
  const std::string_view name = setting.substr(0, equals);
  std::size_t value = 0;
  const char* end = setting.data() + setting.size();
  const auto [stop, error] = std::from_chars(setting.data() + equals + 1, end, value);
  if (error != std::errc() || stop != end) refuse(setting);

  const auto* amount = std::ranges::find(amounts, name, &Amount::name);
  const auto* which = std::ranges::find(switches, name, &Switch::name);
  if (amount != amounts.end() && value > 0) {
    device.*amount->limit = std::min(device.*amount->limit, value);
  } else if (which == switches.end() || value > 1) {
    refuse(setting);
  } else if (value == 0) {
    device.abilities.*which->ability = false;
  }
}

}  // namespace

void impose_limits(std::string_view text, Description& device) {
  if (text.empty()) return;
  const bool had_denormals = device.abilities.f32_denormals;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    impose(text.substr(start, end - start), device);
    start = end + 1;
  }
  device.flushes_denormals = had_denormals && !device.abilities.f32_denormals;
}

}  // namespace heddle::opencl
