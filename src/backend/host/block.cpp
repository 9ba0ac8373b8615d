#include "backend/host/block.hpp"

#include <algorithm>
#include <chrono>

#include "base/rounding.hpp"

namespace heddle::host {

Reach reach_of(const backend::Launch& launch) {
  return launch.reaches_host_memory ? Reach::anywhere : Reach::arena;
}

void BlockContext::set_window(Window window, std::uint64_t data, std::uint64_t size) {
  const auto index = static_cast<std::size_t>(window);
  window_base[index] = data - window_start;
  window_size[index] = size;
  window_limit[index] =
      static_cast<std::uint32_t>(window_start + size + 2 * std::uint64_t{window_reach});
}

void Block::bind(const backend::Launch& launch, const ModuleMemory& module,
                 const std::atomic<bool>& stop) {
  const std::uint64_t shared_bytes = code_.static_shared_bytes + launch.dynamic_shared_bytes;
  if (!memory_ || shared_bytes > shared_capacity_) {
    const auto padded = [](std::uint64_t bytes) {
      return round_up(bytes, window_start) + window_padding;
    };
    const std::uint64_t local_bytes = shape_.count() * code_.frame_bytes;
    memory_.reset();
    memory_.emplace(
        window_padding + padded(code_.argument_bytes) + padded(local_bytes) + padded(shared_bytes),
        window_start);
    shared_capacity_ = round_up(shared_bytes, window_start);

    const std::uint64_t arguments = memory_->address() + window_padding;
    const std::uint64_t local = arguments + padded(code_.argument_bytes);
    context_.set_window(Window::param, arguments, code_.argument_bytes);
    context_.set_window(Window::local, local, local_bytes);
    context_.set_window(Window::shared, local + padded(local_bytes), 0);
    context_.set_window(Window::constant, module.constants, module.constant_bytes);
    context_.trap_address = Arena::instance().trap_address();
    context_.library = &library_;
    context_.idle_address = memory_->address() + window_padding / 2;
    context_.globals = module.globals;
  }

  const auto data_of = [&](Window window) {
    return context_.window_base[static_cast<std::size_t>(window)] + window_start;
  };
  context_.set_window(Window::shared, data_of(Window::shared), shared_bytes);
  std::ranges::copy(launch.arguments, reinterpret_cast<std::byte*>(data_of(Window::param)));
  // Even a launch that may go anywhere is kept from null pointers, and from what is no address.
  constexpr AddressRange all_addresses{std::uint64_t{1} << 16, std::uint64_t{1} << 47};
  const AddressRange admitted =
      reach_of(launch) == Reach::arena ? Arena::instance().interior() : all_addresses;
  context_.arena_start = admitted.start;
  context_.arena_size = admitted.size;
  context_.grid = launch.grid;
  context_.cluster = launch.cluster;
  context_.dynamic_shared_bytes = static_cast<std::uint32_t>(launch.dynamic_shared_bytes);
  context_.stop = &stop;
}

Executable::Executable(std::shared_ptr<const Code> code, std::shared_ptr<const ModuleMemory> module,
                       Dim3 shape)
    : code_(std::move(code)),
      module_(std::move(module)),
      shape_(shape),
      polls_(std::ranges::any_of(code_->steps, &Step::polls)),
      prints_(std::ranges::any_of(code_->steps, [](const Step& step) {
        return step.action == Action::call && step.callee == LibraryCall::print;
      })) {}

std::unique_ptr<Block> Executable::borrow_block() {
  std::unique_lock lock(mutex_);
  if (idle_blocks_.empty()) {
    lock.unlock();
    return make_block();
  }
  std::unique_ptr<Block> block = std::move(idle_blocks_.back());
  idle_blocks_.pop_back();
  return block;
}

void Executable::return_block(std::unique_ptr<Block> block) {
  const std::scoped_lock lock(mutex_);
  idle_blocks_.push_back(std::move(block));
}

Dim3 coordinates_of(std::uint64_t index, Dim3 extent) {
  return {static_cast<std::uint32_t>(index % extent.x),
          static_cast<std::uint32_t>(index / extent.x % extent.y),
          static_cast<std::uint32_t>(index / extent.x / extent.y)};
}

std::uint64_t read_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace heddle::host
