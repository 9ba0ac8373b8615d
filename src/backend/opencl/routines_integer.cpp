#include "backend/opencl/routines.hpp"

namespace heddle::opencl {

const std::string_view integer_routines = R"(
static ulong isa_low_bits(uint count) { return count >= 64 ? ~0UL : (1UL << count) - 1; }

static uint isa_reverse(uint a) {
  a = (a & 0x55555555U) << 1 | (a >> 1 & 0x55555555U);
  a = (a & 0x33333333U) << 2 | (a >> 2 & 0x33333333U);
  a = (a & 0x0f0f0f0fU) << 4 | (a >> 4 & 0x0f0f0f0fU);
  a = (a & 0x00ff00ffU) << 8 | (a >> 8 & 0x00ff00ffU);
  return a << 16 | a >> 16;
}

static ulong isa_unsigned_field(ulong a, uint start, uint length) {
  return (start & 0xff) >= 64 ? 0 : a >> (start & 0xff) & isa_low_bits(length & 0xff);
}

static long isa_signed_field(long a, uint start, uint length) {
  const uint unused = 64 - min(length & 0xff, 64U);
  const ulong field = a >> min(start & 0xff, 63U);
  return unused == 64 ? 0 : (long)(field << unused) >> unused;
}

static ulong isa_insert_field(ulong field, ulong into, uint start, uint length) {
  start &= 0xff;
  const ulong mask = start >= 64 ? 0 : isa_low_bits(length & 0xff) << start;
  return (into & ~mask) | (field << start & mask);
}

static uint isa_find_set_bit(uint mask, uint base, int offset) {
  uint wanted = offset < 0 ? 0 - (uint)offset : max((uint)offset, 1U);
  for (uint place = base; place < 32; place += offset < 0 ? -1 : 1) {
    wanted -= mask >> place & 1;
    if (wanted == 0) return place;
    if (offset == 0) break;
  }
  return ~0U;
}

static uint isa_select_byte(uint low, uint high, uint selector) {
  const uint byte = (selector & 4 ? high : low) >> 8 * (selector & 3) & 0xff;
  return selector & 8 ? (byte >> 7) * 0xff : byte;
}

static uint isa_permute(uint low, uint high, uint selectors) {
  return isa_select_byte(low, high, selectors) | isa_select_byte(low, high, selectors >> 4) << 8 |
         isa_select_byte(low, high, selectors >> 8) << 16 |
         isa_select_byte(low, high, selectors >> 12) << 24;
}
)";

}  // namespace heddle::opencl
