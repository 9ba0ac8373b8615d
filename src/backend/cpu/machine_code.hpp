#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::cpu {

struct MachineCode {
  std::vector<void*> functions;
  std::shared_ptr<const void> owner;  ///< keeps them callable
};

/// Links object files into this process, and finds the functions of those names.
[[nodiscard]] MachineCode load_machine_code(std::span<const std::string_view> objects,
                                            std::span<const std::string> names);

}  // namespace heddle::cpu
