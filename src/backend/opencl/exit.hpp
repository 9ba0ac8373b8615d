#pragma once

// An implementation is loaded late, so its static objects are destroyed before the program's, and
// even while its own threads still compile a queued kernel.

#include <functional>

namespace heddle::opencl {

/// Has `finish` called when the process ends, while OpenCL still works.
void call_before_exit(std::function<void()> finish);

/// Comes after any call in which an implementation may have made static objects. Before those are
/// destroyed, work is finished and OpenCL is shut down.
void watch_for_exit();

}  // namespace heddle::opencl
