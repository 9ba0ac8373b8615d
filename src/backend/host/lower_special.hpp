#pragma once

#include "backend/host/step_writer.hpp"

namespace heddle::host {

/// As wide as the register is. Only those up to `%globaltimer` become queries of their own.
[[nodiscard]] Source read_special(ptx::Special special, StepWriter& out);

/// The thread's place in its block, with x running fastest.
[[nodiscard]] Source read_thread_number(StepWriter& out);

}  // namespace heddle::host
