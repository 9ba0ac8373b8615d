#pragma once

#include <span>

#include "backend/opencl/kernel_writer.hpp"
#include "backend/opencl/structure.hpp"

namespace heddle::opencl {

/// The body of the kernel.
void emit_statements(const Flow& flow, std::span<const Statement> statements, KernelWriter& out);

/// A load, a store, an atomic or a copy.
void emit_access(const host::Step& step, KernelWriter& out);

[[nodiscard]] std::string query_expression(const host::Step& step, KernelWriter& out);

/// What a thread that a meeting should have waited for may go on to do. Each fails the launch.
struct Parting {
  bool meets = false;     ///< at another such step
  bool accesses = false;  ///< memory that the meeting should have ordered

  [[nodiscard]] bool any() const { return meets || accesses; }
};

/// A barrier or a warp step, which every thread passes. `on` is a condition that says which take
/// part, and is empty where all do.
void emit_meeting(const host::Step& step, std::string_view on, Parting parting, KernelWriter& out);
/// Comes before all meetings, for each one.
void expect_parting(const host::Step& step, Parting parting, KernelWriter& out);
/// For steps that use memory which other threads can reach.
void note_access(KernelWriter& out);
/// At the end of the kernel.
void report_late_accesses(KernelWriter& out);

}  // namespace heddle::opencl
