#include "backend/opencl/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fail.hpp"
#include "base/rounding.hpp"
#include "base/source_name.hpp"

namespace heddle::opencl {
namespace {

using Kind = Argument::Kind;

/// On a processor, the private memory of a whole work-group lies on one thread's stack.
constexpr std::size_t most_frame_bytes_of_a_block = std::size_t{2} << 20;

bool is_print(const host::Step& step) {
  return step.action == host::Action::call && step.callee == host::LibraryCall::print;
}

MemoryHandle handle_of(const std::shared_ptr<Buffer>& buffer) {
  return buffer ? buffer->handle() : nullptr;
}

}  // namespace

Kernel::Kernel(Context& context, Programs& programs, const host::LinkedModule& module,
               const ptx::Signature& signature, ModuleBuffers variables)
    : context_(context),
      translation_(translate(module, signature.name, context.description().abilities)),
      variables_(std::move(variables)),
      attributes_{.static_shared_bytes = code().static_shared_bytes,
                  .local_bytes = translation_.frame_bytes,
                  .constant_bytes = module.layout().dense_constant_bytes},
      reports_(std::ranges::count(translation_.arguments, Kind::report, &Argument::kind) != 0),
      prints_(std::ranges::any_of(code().steps, is_print)),
      kernel_(programs.make_kernel(translation_.source, signature.name)) {
  translation_.source = {};
  find_attributes(signature);
}

void Kernel::find_attributes(const ptx::Signature& signature) {
  const Description& device = context_.description();
  const auto query = context_.api().clGetKernelWorkGroupInfo;
  const auto refuse = [&](std::string_view what, std::size_t bytes, std::size_t limit) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("kernel '{}' needs {} bytes of {}, and {} allows {}",
                     source_name(signature.name), bytes, what, context_.info().id, limit),
         {.location = signature.location, .remedy = "Use less, or run it on 'cuda' or 'cpu'."});
  };
  std::size_t threads = std::min(
      device.threads, ask<Size>(query, kernel_.get(), device.device, cl::kernel_work_group_size));
  if (const std::size_t frame = translation_.frame_bytes;
      device.kind == DeviceKind::processor && frame * threads > most_frame_bytes_of_a_block) {
    threads = most_frame_bytes_of_a_block / frame;
    if (threads == 0) refuse("local memory", frame, most_frame_bytes_of_a_block);
  }

  // While no argument is set, this is what the implementation takes for itself.
  const auto taken =
      ask<std::uint64_t>(query, kernel_.get(), device.device, cl::kernel_local_mem_size);
  const auto needed = [&] { return taken + translation_.local_bytes(threads, 0); };
  while (threads > 32 && needed() > device.local_bytes) threads = round_up(threads, 32) - 32;
  if (needed() > device.local_bytes) refuse("shared memory", needed(), device.local_bytes);

  const std::size_t shared = context_.info().limits.shared_bytes;
  attributes_.max_threads_per_block = static_cast<std::uint32_t>(threads);
  attributes_.max_dynamic_shared_bytes = std::min(
      shared - std::min(shared, attributes_.static_shared_bytes), device.local_bytes - needed());
}

/// OpenCL does not tell, so this is what a usual GPU would keep.
Occupancy Kernel::occupancy(std::uint32_t threads, std::size_t dynamic_shared_bytes) {
  const std::size_t local = translation_.local_bytes(threads, dynamic_shared_bytes);
  const auto blocks = static_cast<std::uint32_t>(std::clamp<std::size_t>(
      std::min<std::size_t>(2048 / threads, context_.description().local_bytes / local), 1, 16));
  return {blocks, blocks * static_cast<std::uint32_t>(context_.info().processors)};
}

std::vector<std::shared_ptr<Buffer>> Kernel::buffers_of(const backend::Launch& launch) const {
  const std::string& device = context_.info().id;
  if (std::ranges::any_of(launch.memory, &backend::Memory::host_address)) {
    fail(ErrorCode::unsupported,
         fmt::format("kernel '{}' was given a HostBuffer, which kernels on {} cannot reach",
                     source_name(code().name), device),
         {.remedy = "Copy it to a Buffer."});
  }
  std::vector<std::shared_ptr<Buffer>> buffers;
  buffers.reserve(launch.memory.size());
  for (const Argument& argument : translation_.arguments) {
    if (argument.kind != Kind::buffer) continue;
    std::uint64_t address = 0;
    std::memcpy(&address, &launch.arguments[argument.offset], sizeof address);
    buffers.push_back(Buffer::at(context_, address));
    if (buffers.back() || address == 0 || !argument.is_surely_pointer) continue;
    fail(
        ErrorCode::invalid_argument,
        fmt::format("kernel '{}' was given the pointer {:#x} at byte {} of its arguments, which is "
                    "in no buffer of {}",
                    source_name(code().name), address, argument.offset, device),
        {.remedy = "Pass a buffer of that device, and keep it alive."});
  }
  return buffers;
}

void Kernel::enqueue(const backend::Launch& launch, QueueHandle queue, ReportPlace report) {
  const Api& api = context_.api();
  const std::vector<std::shared_ptr<Buffer>> buffers = buffers_of(launch);
  auto next_buffer = buffers.begin();
  const Dim3 block = launch.block;
  OwnedMemory argument_block;

  const std::scoped_lock lock(mutex_);
  Word index = 0;
  const auto set_bytes = [&](Size bytes, const void* value) {
    check(api.clSetKernelArg(kernel_.get(), index++, bytes, value), "setting a kernel's argument");
  };
  const auto set = [&]<class T>(T value) {
    set_bytes(sizeof(T), static_cast<const void*>(&value));
  };
  for (const Argument& argument : translation_.arguments) {
    switch (argument.kind) {
      case Kind::value: {
        std::uint64_t value = 0;  // the last word may reach past the arguments
        std::memcpy(&value, &launch.arguments[argument.offset],
                    std::min<Size>(argument.bytes, launch.arguments.size() - argument.offset));
        set_bytes(argument.bytes, &value);
        break;
      }
      case Kind::buffer: set(handle_of(*next_buffer++)); break;
      case Kind::argument_block: {
        std::vector<std::byte> padded = launch.arguments;
        padded.resize(round_up(padded.size() + 1, 16));
        argument_block = context_.make_memory(padded.size(), padded.data());
        set(argument_block.get());
        break;
      }
      case Kind::globals: set(handle_of(variables_.globals)); break;
      case Kind::globals_address:
        set(variables_.globals ? variables_.globals->address() : 0);
        break;
      case Kind::constants: set(handle_of(variables_.constants)); break;
      case Kind::shared:
        set_bytes(translation_.local_bytes(block.count(), launch.dynamic_shared_bytes), nullptr);
        break;
      case Kind::dynamic_shared_bytes: set(static_cast<Word>(launch.dynamic_shared_bytes)); break;
      case Kind::block_x: set(block.x); break;
      case Kind::block_y: set(block.y); break;
      case Kind::block_z: set(block.z); break;
      case Kind::report: set(report.memory); break;
      case Kind::launch: set(report.launch); break;
    }
  }

  std::array<Size, 3> group = {block.x, block.y, block.z};
  if (translation_.is_flat) group = {block.count(), 1, 1};
  const std::array<Size, 3> all = {group[0] * launch.grid.x, group[1] * launch.grid.y,
                                   group[2] * launch.grid.z};
  const Result result = api.clEnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, all.data(),
                                                   group.data(), 0, nullptr, nullptr);
  if (result != cl::success)
    check(result, fmt::format("launching kernel '{}'", source_name(code().name)));
}

}  // namespace heddle::opencl
