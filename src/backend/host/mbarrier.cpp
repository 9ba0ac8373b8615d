#include "backend/host/mbarrier.hpp"

#include <bit>

namespace heddle::host {
namespace {

using ptx::Modifier;

constexpr Bits count_mask = low_bits(Mbarrier::count_bits);
constexpr Bits byte_mask = low_bits(23);

}  // namespace

Bits arrivals_of(const ptx::Form& form, Bits operand) {
  // A copy has ended by the time that it is counted, so to count it and to arrive changes nothing.
  if (form.opcode() == ptx::Opcode::cp_async_arrive) return form.has(Modifier::noinc) ? 1 : 0;
  if (!form.has(Modifier::arrive) && !form.has(Modifier::arrive_drop)) return 0;
  return form.has(Modifier::expect_tx) ? 1 : operand;
}

bool tests_phase(const ptx::Form& form) {
  return form.has(Modifier::test_wait) || form.has(Modifier::try_wait);
}

void Mbarrier::end_phase_if_complete() {
  if (pending != 0 || bytes != 0) return;
  pending = expected;
  phase ^= 1;
}

void Mbarrier::receive(std::uint64_t count) {
  bytes = (bytes - count) & byte_mask;
  end_phase_if_complete();
}

Bits Mbarrier::apply(const ptx::Form& form, Bits operand) {
  if (tests_phase(form)) {
    const Bits asked =
        form.has(Modifier::parity) ? operand & 1 : std::bit_cast<Mbarrier>(operand).phase;
    return asked != phase ? 1 : 0;
  }
  const auto before = std::bit_cast<Bits>(*this);
  if (form.has(Modifier::initialise)) *this = {operand & count_mask, operand & count_mask, 0, 0};
  if (form.has(Modifier::complete_tx)) receive(operand);
  if (form.has(Modifier::expect_tx)) bytes = (bytes + operand) & byte_mask;
  const Bits arrivals = arrivals_of(form, operand);
  if (form.has(Modifier::arrive_drop)) expected = (expected - arrivals) & count_mask;
  pending = (pending - arrivals) & count_mask;
  if (arrivals != 0 || form.has(Modifier::expect_tx)) end_phase_if_complete();
  return before;
}

}  // namespace heddle::host
