#pragma once

#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "heddle/program.hpp"

namespace heddle {
class Device;
}  // namespace heddle

namespace heddle::examples {

struct ScenarioOptions {
  std::optional<std::string> png_path;  ///< where a scenario that makes a picture saves it
  bool terminal = false;                ///< the output is a terminal
  bool colour = false;                  ///< the output may be coloured
};

/// An example that checks itself: `run` tells whether every result was right.
struct Scenario {
  std::string_view name, summary;
  bool (*run)(const Device&, const ScenarioOptions&, std::ostream&);
};

KernelProgram<int, int, float*> gradient_program();
bool gradient(const Device& device, const ScenarioOptions& options, std::ostream& out);

KernelProgram<int, int, int, const float*, const float*, float*> matmul_program();
bool matmul(const Device& device, const ScenarioOptions& options, std::ostream& out);

/// Throws `UnavailableError` where there is no NVRTC.
bool templates(const Device& device, const ScenarioOptions& options, std::ostream& out);

bool library(const Device& device, const ScenarioOptions& options, std::ostream& out);
bool variants(const Device& device, const ScenarioOptions& options, std::ostream& out);

/// Every scenario, in the order of the examples.
std::span<const Scenario> scenarios();

}  // namespace heddle::examples
