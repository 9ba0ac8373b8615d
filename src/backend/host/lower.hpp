#pragma once

#include "backend/host/code.hpp"
#include "backend/host/module_layout.hpp"

namespace heddle::host {

/// Flattens a verified kernel. What the host devices cannot run is refused here, by its line.
[[nodiscard]] Code lower(const ptx::Module& module, const ModuleLayout& layout,
                         const ptx::Function& kernel, const std::string& file);

}  // namespace heddle::host
