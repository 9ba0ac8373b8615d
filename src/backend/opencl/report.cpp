#include "backend/opencl/report.hpp"

#include <cstddef>

namespace heddle::opencl {

// The text below counts in words.
static_assert(sizeof(Record) == 64 && offsetof(Record, operands) == 32);
static_assert(sizeof(ReportHead) == 80 && offsetof(ReportHead, fault) == 16);

// Only an assertion has a third operand, its line. It is noted as the fault itself, so that it is
// not lost with a full log, and so that its text and its thread belong together.
std::string_view report_source() {
  return R"(void report_place(__global uint* record, uint launch, uint step, uint thread) {
  record[0] = launch;
  record[1] = step;
  record[2] = thread;
  record[3] = (uint)get_group_id(0);
  record[4] = (uint)get_group_id(1);
  record[5] = (uint)get_group_id(2);
}

void report_fault(__global uint* report, uint launch, uint step, uint fault, uint thread) {
  if (atomic_xchg(report, 1u) != 0) return;
  report_place(report + 4, launch, step, thread);
  report[10] = fault;
}

void report_call(__global uint* report, uint launch, uint step, uint thread, ulong a, ulong b,
                 ulong c, ulong d, const __private uchar* frame, uint frame_bytes) {
  __global uint* record = report + 4;
  if (c != 0) {
    if (atomic_xchg(report, 1u) != 0) return;
  } else {
    const uint words = (frame_bytes + 3) / 4;
    uint start = atomic_add(report + 2, 0u);
    if (start < report[1]) start = atomic_add(report + 2, 16 + words);
    if (start >= report[1]) {
      atomic_xchg(report + 3, 1u);
      return;
    }
    record = report + 20 + start;
    record[7] = words;
    for (uint i = 0; i < frame_bytes; ++i) ((__global uchar*)(record + 16))[i] = frame[i];
  }
  report_place(record, launch, step, thread);
  record[8] = (uint)a;
  record[9] = (uint)(a >> 32);
  record[10] = (uint)b;
  record[11] = (uint)(b >> 32);
  record[12] = (uint)c;
  record[13] = (uint)(c >> 32);
  record[14] = (uint)d;
  record[15] = (uint)(d >> 32);
}
)";
}

}  // namespace heddle::opencl
