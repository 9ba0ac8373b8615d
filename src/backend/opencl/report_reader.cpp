#include "backend/opencl/report_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

#include "backend/host/failure.hpp"
#include "backend/host/library_calls.hpp"
#include "backend/opencl/addresses.hpp"
#include "base/fail.hpp"
#include "base/source_name.hpp"

namespace heddle::opencl {
namespace {

constexpr std::uint32_t log_bytes = 4 << 20;
constexpr std::uint32_t log_room = log_bytes + sizeof(Record) + most_frame_bytes;

/// Memory as a thread saw it at a library call. What is not in its frame is read as it is now.
class CallersMemory final : public host::KernelMemory {
 public:
  explicit CallersMemory(Context& context) : context_(context) {}

  void set_caller(const Kernel& kernel, std::span<const std::byte> frame) {
    constants_ = kernel.variables().constants.get();
    frame_ = frame;
    has_failed_ = false;
  }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  void read(host::Bits address, std::span<std::byte> to) override {
    for (std::byte& byte : to) byte = at(address++);
  }

 private:
  static constexpr std::size_t page_bytes = 4096;

  static std::uint64_t offset_in(host::Window window, std::uint64_t address) {
    return address - base_of(window) - host::window_start;
  }

  std::byte at(std::uint64_t address) {
    if (const auto offset = offset_in(host::Window::local, address); offset < frame_.size())
      return frame_[offset];
    if (const auto offset = offset_in(host::Window::constant, address);
        constants_ != nullptr && offset < constants_->bytes()) {
      address = constants_->address() + offset;
    }
    const std::vector<std::byte>& page = page_at(address - address % page_bytes);
    if (address % page_bytes < page.size()) return page[address % page_bytes];
    has_failed_ = true;
    throw std::out_of_range("a library call has left its memory");  // which ends that call
  }

  const std::vector<std::byte>& page_at(std::uint64_t start) {
    if (const auto known = pages_.find(start); known != pages_.end()) return known->second;
    std::vector<std::byte> page;
    const std::shared_ptr<Buffer> buffer = Buffer::at(context_, start);
    if (const std::uint64_t offset = buffer ? start - buffer->address() : 0;
        buffer && offset < buffer->bytes()) {
      page.resize(std::min(page_bytes, buffer->bytes() - offset));
      context_.read(buffer->handle(), offset, page);
    }
    return pages_[start] = std::move(page);
  }

  Context& context_;
  const Buffer* constants_ = nullptr;
  std::span<const std::byte> frame_;
  bool has_failed_ = false;
  std::map<std::uint64_t, std::vector<std::byte>> pages_;
};

Dim3 block_of(const Record& record) { return {record.block[0], record.block[1], record.block[2]}; }

[[noreturn]] void fail_on_damage() {
  fail(ErrorCode::illegal_address, "a kernel wrote outside its buffers, and damaged its report",
       {.remedy = "To find the line, run it on 'check'."});
}

}  // namespace

ReportReader::ReportReader(Context& context, QueueHandle queue, bool has_log)
    : context_(context),
      has_log_(has_log),
      memory_(has_log ? context.make_memory(sizeof head_ + log_room)
                      : context.make_memory(sizeof head_, &head_)) {
  if (!has_log) return;
  static constexpr ReportHead empty = {0, log_bytes / 4, 0, 0, {}};
  check(context.api().clEnqueueWriteBuffer(queue, memory_.get(), 0, 0, sizeof empty, &empty, 0,
                                           nullptr, nullptr),
        "preparing a kernel's report");
}

ReportPlace ReportReader::add(const backend::Launch& launch) {
  reporters_.push_back({std::static_pointer_cast<const Kernel>(launch.kernel), launch.block});
  return {memory_.get(), static_cast<std::uint32_t>(reporters_.size() - 1)};
}

OwnedEvent ReportReader::fetch(QueueHandle queue) {
  EventHandle event = nullptr;
  check(context_.api().clEnqueueReadBuffer(queue, memory_.get(), 0, 0, sizeof head_, &head_, 0,
                                           nullptr, &event),
        "reading a kernel's report");
  return {event, {&context_.api()}};
}

void ReportReader::deliver() {
  if (has_log_ && head_.used_words != 0) print_log();
  if (head_.has_fault != 0) throw_fault();
}

const ReportReader::Reporter& ReportReader::reporter_of(const Record& record) const {
  if (record.launch >= reporters_.size()) fail_on_damage();
  const Reporter& reporter = reporters_[record.launch];
  if (record.step >= reporter.kernel->code().steps.size()) fail_on_damage();
  return reporter;
}

void ReportReader::print_log() {
  std::vector<std::byte> log(std::min<std::size_t>(std::size_t{4} * head_.used_words, log_room));
  context_.read(memory_.get(), sizeof head_, log);
  CallersMemory memory(context_);
  std::string unreadable;
  for (std::size_t at = 0; at < std::min<std::size_t>(log.size(), log_bytes);) {
    Record record{};
    if (at + sizeof record > log.size()) fail_on_damage();
    std::memcpy(&record, &log[at], sizeof record);
    at += sizeof record;
    const std::size_t frame_bytes = std::size_t{4} * record.frame_words;
    if (at + frame_bytes > log.size()) fail_on_damage();
    const Kernel& kernel = *reporter_of(record).kernel;
    const host::Step& step = kernel.code().steps[record.step];
    if (step.action != host::Action::call) fail_on_damage();
    memory.set_caller(kernel, std::span(log).subspan(at, frame_bytes));
    at += frame_bytes;
    host::call_library(step.callee, memory, library_, record.operands);
    if (memory.has_failed()) unreadable = kernel.code().location_of(step).to_string();
  }
  std::fflush(stdout);
  if (!unreadable.empty()) {
    fmt::print(
        stderr,
        "{}: warning: output was lost: on {}, printf reads only from buffers that are alive, "
        "variables, and the first {} bytes of local memory\n",
        unreadable, context_.info().id, most_frame_bytes);
  }
  if (head_.has_lost_calls != 0) {
    fmt::print(stderr, "heddle: warning: output was lost: printf has filled its {} MiB on {}\n",
               log_bytes >> 20, context_.info().id);
  }
}

void ReportReader::throw_fault() {
  const Record& record = head_.fault;
  const auto& [kernel, block] = reporter_of(record);
  const host::Code& code = kernel->code();
  const host::Step* step = &code.steps[record.step];
  const auto fault = static_cast<Fault>(record.fault);
  if (step->action == host::Action::call && record.operands[2] != 0) {
    CallersMemory memory(context_);
    memory.set_caller(*kernel, {});
    library_.assertion = {};
    host::call_library(host::LibraryCall::note_assertion, memory, library_, record.operands);
    ++step;  // to its trap
  } else if (fault == Fault::parted_threads || fault == Fault::late_thread) {
    fail(ErrorCode::kernel_failed,
         fmt::format(
             "kernel '{}' has threads that {}, which OpenCL cannot express, in block {}, thread {}",
             source_name(code.name),
             fault == Fault::late_thread ? "go on working while a barrier waits for their exit"
                                         : "meet at different barriers or warp instructions",
             host::to_string(block_of(record)),
             host::to_string(host::coordinates_of(record.thread, block))),
         {.location = code.location_of(*step), .remedy = "Run it on 'cuda' or 'cpu'."});
  }
  if (!library_.assertion.thread) {
    library_.assertion.location = code.location_of(*step);
    library_.assertion.thread = record.thread;
  }
  host::fail_in_block(code, {.block = block},
                      {.block_index = block_of(record), .library = &library_},
                      fault == Fault::trap ? host::Outcome::trapped : host::Outcome::strayed,
                      {step, record.thread});
}

}  // namespace heddle::opencl
