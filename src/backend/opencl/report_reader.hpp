#pragma once

#include <vector>

#include "backend/host/block.hpp"
#include "backend/opencl/kernel.hpp"
#include "backend/opencl/report.hpp"

namespace heddle::opencl {

/// The host's side of a report, which some launches of one queue share.
class ReportReader {
 public:
  /// Without a log it has room only for a fault.
  ReportReader(Context& context, QueueHandle queue, bool has_log);
  ReportReader(const ReportReader&) = delete;
  ReportReader& operator=(const ReportReader&) = delete;
  ~ReportReader() = default;

  [[nodiscard]] bool has_log() const { return has_log_; }
  [[nodiscard]] ReportPlace add(const backend::Launch& launch);
  /// Follows the last launch. The reader must last until the event that this gives has finished.
  [[nodiscard]] OwnedEvent fetch(QueueHandle queue);
  /// After that event: prints the output, and throws the `KernelError` of a fault.
  void deliver();

 private:
  struct Reporter {
    std::shared_ptr<const Kernel> kernel;
    Dim3 block;
  };

  /// Throws where a stray store has made nonsense of the record.
  [[nodiscard]] const Reporter& reporter_of(const Record& record) const;
  void print_log();
  [[noreturn]] void throw_fault();

  Context& context_;
  bool has_log_;
  ReportHead head_{};
  OwnedMemory memory_;
  std::vector<Reporter> reporters_;
  host::LibraryState library_;
};

}  // namespace heddle::opencl
