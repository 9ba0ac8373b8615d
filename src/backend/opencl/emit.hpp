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

/// A barrier or a warp step, which every thread passes. `on` is a condition that says which take
/// part, and is empty where all do. `may_part` asks for a fault if a thread that it should have
/// waited for comes to another such step.
void emit_meeting(const host::Step& step, std::string_view on, bool may_part, KernelWriter& out);
/// Comes before all meetings, for each that may part.
void expect_parting(const host::Step& step, KernelWriter& out);

}  // namespace heddle::opencl
