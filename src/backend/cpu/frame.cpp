#include "backend/cpu/frame.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <ranges>
#include <tuple>

#include "base/rounding.hpp"

namespace heddle::cpu {
namespace {

using host::Bits;

Bits read(const std::byte* place, int bytes) {
  Bits value = 0;
  std::memcpy(&value, place, bytes);
  return value;
}

Lanes read_lanes(const std::byte* place, const Gang& gang) {
  return static_cast<Lanes>(read(place, gang.set_bytes()));
}

int base_bytes(const Slot& slot, const Gang& gang) {
  return slot.bytes() * (slot.shape.per_run ? gang.runs() : 1);
}

/// Slots can share their room if these agree.
using Form = std::tuple<int, bool, bool, bool>;

Form form_of(const Slot& slot) {
  return {slot.bits, slot.shape.is_varying(), slot.shape.per_run, slot.shape.may_deviate};
}

/// Numbers the rooms. A register keeps one from the first point that needs it to the last, and then
/// leaves it to another, so that a frame does not grow with the kernel's length.
std::map<std::pair<host::Register, Form>, std::size_t> share_rooms(const FrameLayout& layout) {
  std::map<std::pair<host::Register, Form>, const Slot*> last_use;
  for (const Slot& slot : layout.slots | std::views::join) {
    if (slot.takes_room()) last_use[{slot.reg, form_of(slot)}] = &slot;
  }
  std::map<std::pair<host::Register, Form>, std::size_t> rooms;
  std::map<Form, std::vector<std::size_t>> vacant;
  for (const std::vector<Slot>& slots : layout.slots) {
    for (const Slot& slot : slots | std::views::filter(&Slot::takes_room)) {
      const auto [room, is_new] = rooms.try_emplace({slot.reg, form_of(slot)}, rooms.size());
      std::vector<std::size_t>& left = vacant[form_of(slot)];
      if (!is_new || left.empty()) continue;
      room->second = left.back();
      left.pop_back();
    }
    for (const Slot& slot : slots | std::views::filter(&Slot::takes_room)) {
      const std::pair key(slot.reg, form_of(slot));
      if (last_use.at(key) == &slot) vacant[key.second].push_back(rooms.at(key));
    }
  }
  return rooms;
}

}  // namespace

FrameLayout lay_out_frames(const Graph& graph, const LaneFacts& facts, const Gang& gang) {
  FrameLayout layout;
  std::uint64_t end = 0;
  const auto reserve = [&](int bytes) {
    const std::uint64_t offset = round_up(end, std::min<std::uint64_t>(bytes, frame_alignment));
    end = offset + bytes;
    return static_cast<std::uint32_t>(offset);
  };
  for (const Point& point : graph.points) {
    std::vector<Slot>& slots = layout.slots.emplace_back();
    for (std::size_t i = 0; i < point.registers.size(); ++i) {
      slots.push_back(
          {point.registers[i], facts.shapes[point.saved[i]], graph.values[point.saved[i]].bits});
    }
  }

  const auto rooms = share_rooms(layout);
  std::map<std::size_t, const Slot*> placed;
  // Vectors first, so that the scalars share few cache lines.
  for (const bool vectors : {true, false}) {
    for (std::vector<Slot>& slots : layout.slots) {
      for (Slot& slot : slots) {
        const LaneShape& shape = slot.shape;
        if (!slot.takes_room() || vectors != (shape.is_varying() && slot.bits > 1)) continue;
        const auto [first, is_new] = placed.try_emplace(rooms.at({slot.reg, form_of(slot)}), &slot);
        if (!is_new) {
          slot.offset = first->second->offset;
          slot.deviants = first->second->deviants;
          slot.corrections = first->second->corrections;
        } else if (shape.is_varying()) {
          slot.offset = reserve(vectors ? slot.bytes() * gang.width : gang.set_bytes());
        } else {
          slot.offset = reserve(base_bytes(slot, gang));
          if (shape.may_deviate) slot.deviants = reserve(gang.set_bytes());
          if (shape.may_deviate) slot.corrections = reserve(slot.bytes() * gang.width);
        }
      }
    }
  }
  layout.bytes = static_cast<std::uint32_t>(round_up(end, frame_alignment));
  return layout;
}

Bits read_lane(const std::byte* frame, const Slot& slot, int lane, const Gang& gang) {
  const LaneShape& shape = slot.shape;
  if (!slot.takes_room()) return shape.constant.value_or(0);
  const auto element = [&](std::uint32_t offset, std::ptrdiff_t index) {
    return read(frame + offset + index * slot.bytes(), slot.bytes());
  };
  if (shape.is_varying()) {
    return slot.bits == 1 ? read_lanes(frame + slot.offset, gang) >> lane & 1
                          : element(slot.offset, lane);
  }
  Bits value = element(slot.offset, shape.per_run ? lane / gang.run_length : 0) +
               static_cast<Bits>(shape.stride) * (lane % gang.run_length);
  if (shape.may_deviate && (read_lanes(frame + slot.deviants, gang) >> lane & 1) != 0) {
    value += element(slot.corrections, lane);
  }
  return value & host::low_bits(slot.bits);
}

bool merge_frames(std::byte* into, const std::byte* from, Lanes lanes,
                  const std::vector<Slot>& slots, const Gang& gang) {
  const bool agree = std::ranges::all_of(slots, [&](const Slot& slot) {
    return !slot.takes_room() || slot.shape.is_varying() ||
           std::memcmp(into + slot.offset, from + slot.offset, base_bytes(slot, gang)) == 0;
  });
  if (!agree) return false;

  const auto merge_set = [&](std::uint32_t offset) {
    const Lanes merged =
        (read_lanes(into + offset, gang) & ~lanes) | (read_lanes(from + offset, gang) & lanes);
    std::memcpy(into + offset, &merged, gang.set_bytes());
  };
  const auto merge_vector = [&](std::uint32_t offset, std::size_t bytes) {
    for (Lanes rest = lanes; rest != 0; rest &= rest - 1) {
      const std::size_t place = offset + std::countr_zero(rest) * bytes;
      std::memcpy(into + place, from + place, bytes);
    }
  };
  for (const Slot& slot : slots) {
    if (slot.shape.may_deviate) {
      merge_set(slot.deviants);
      merge_vector(slot.corrections, slot.bytes());
    } else if (slot.shape.is_varying() && slot.bits == 1) {
      merge_set(slot.offset);
    } else if (slot.shape.is_varying()) {
      merge_vector(slot.offset, slot.bytes());
    }
  }
  return true;
}

}  // namespace heddle::cpu
