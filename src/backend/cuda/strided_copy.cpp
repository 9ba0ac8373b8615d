#include "backend/cuda/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/rounding.hpp"

namespace heddle::cuda {
namespace {

using Axis = backend::Copy::Axis;

/// The kernel's one parameter.
struct Job {
  std::uint64_t to;
  std::uint64_t from;
  std::uint64_t words;
  std::uint32_t word_bytes;
  std::uint32_t rank;
  std::array<Axis, 64> axes;  ///< the fastest first; more would have more words than a size counts
};
static_assert(sizeof(Job) == 1568 && sizeof(Axis) == 24);

constexpr const char* text = R"(.version 6.3
.target sm_50
.address_size 64

.visible .entry heddle_strided_copy(.param .align 8 .b8 job[1568]) {
  .reg .pred %p;
  .reg .b32 %block, %threads, %thread, %blocks, %word_bytes, %rank, %left, %small;
  .reg .b64 %word, %words, %step, %rest, %quotient, %extent, %stride, %axis, %to, %from, %low, %high;

  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %blocks, %nctaid.x;
  cvt.u64.u32 %word, %thread;
  mad.wide.u32 %word, %block, %threads, %word;
  mul.wide.u32 %step, %blocks, %threads;
  ld.param.u64 %words, [job+16];
  ld.param.u32 %word_bytes, [job+24];
  ld.param.u32 %rank, [job+28];

next_word:
  setp.ge.u64 %p, %word, %words;
  @%p ret;
  ld.param.u64 %to, [job];
  ld.param.u64 %from, [job+8];
  mov.u64 %rest, %word;
  mov.u64 %axis, job;
  mov.u32 %left, %rank;

next_axis:
  ld.param.u64 %extent, [%axis+32];
  div.u64 %quotient, %rest, %extent;
  mul.lo.u64 %extent, %quotient, %extent;
  sub.u64 %rest, %rest, %extent;
  ld.param.u64 %stride, [%axis+40];
  mad.lo.u64 %from, %rest, %stride, %from;
  ld.param.u64 %stride, [%axis+48];
  mad.lo.u64 %to, %rest, %stride, %to;
  mov.u64 %rest, %quotient;
  add.u64 %axis, %axis, 24;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %p, %left, 0;
  @%p bra next_axis;

  setp.eq.u32 %p, %word_bytes, 1;
  @%p ld.global.u8 %small, [%from];
  @%p st.global.u8 [%to], %small;
  setp.eq.u32 %p, %word_bytes, 2;
  @%p ld.global.u16 %small, [%from];
  @%p st.global.u16 [%to], %small;
  setp.eq.u32 %p, %word_bytes, 4;
  @%p ld.global.u32 %small, [%from];
  @%p st.global.u32 [%to], %small;
  setp.eq.u32 %p, %word_bytes, 8;
  @%p ld.global.u64 %low, [%from];
  @%p st.global.u64 [%to], %low;
  setp.eq.u32 %p, %word_bytes, 16;
  @%p ld.global.v2.u64 {%low, %high}, [%from];
  @%p st.global.v2.u64 [%to], {%low, %high};

  add.u64 %word, %word, %step;
  bra next_word;
}
)";

}  // namespace

Program strided_copy_program() { return Program(text, "heddle_strided_copy.ptx"); }

backend::Launch strided_copy_launch(const backend::Copy& copy) {
  constexpr std::uint64_t widest_word = 16;
  constexpr std::uint32_t threads = 256;
  constexpr std::uint64_t most_blocks = 1 << 16;

  std::uint64_t multiples = widest_word | copy.from.address() | copy.to.address() | copy.run_bytes;
  for (const Axis& axis : copy.axes) multiples |= axis.from_stride | axis.to_stride;
  const std::uint32_t word_bytes = 1U << std::countr_zero(multiples);

  std::vector<Axis> axes = copy.axes;
  // Neighbouring threads must be neighbours on the host's side, where scattered reads cost most.
  if (copy.from.memory->host_address() != nullptr) std::ranges::sort(axes, {}, &Axis::from_stride);
  if (copy.run_bytes > word_bytes)
    axes.insert(axes.begin(), {copy.run_bytes / word_bytes, word_bytes, word_bytes});

  Job job = {copy.to.address(),
             copy.from.address(),
             1,
             word_bytes,
             static_cast<std::uint32_t>(axes.size()),
             {}};
  for (const Axis& axis : axes) job.words *= axis.extent;
  std::ranges::copy(axes, job.axes.begin());

  const std::span<const std::byte> bytes = std::as_bytes(std::span(&job, 1));
  backend::Launch launch = {
      .grid = {static_cast<std::uint32_t>(std::min(divide_up(job.words, threads), most_blocks))},
      .block = {threads}};
  launch.arguments.assign(bytes.begin(), bytes.end());
  return launch;
}

}  // namespace heddle::cuda
