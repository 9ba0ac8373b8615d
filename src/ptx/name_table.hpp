#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle::ptx {

/// A map from names that only grows. A parser fills many tiny ones and a few huge ones, and
/// `std::unordered_map` would spend most of its time allocating.
template <class T, class Name = std::string_view>
class NameTable {
 public:
  [[nodiscard]] const T* find(std::string_view name) const {
    if (slots_.empty()) {
      const auto entry = std::ranges::find(entries_, name, &Entry::name);
      return entry == entries_.end() ? nullptr : &entry->value;
    }
    const Slot& slot = slots_[place_of(name, hash_of(name))];
    return slot.number == 0 ? nullptr : &entries_[slot.number - 1].value;
  }

  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Gives the name's value, which is valid until the next insertion, and whether it is new.
  std::pair<T&, bool> insert(std::string_view name, T value = {}) {
    reserve(entries_.size() + 1);
    if (slots_.empty()) {
      const auto entry = std::ranges::find(entries_, name, &Entry::name);
      if (entry != entries_.end()) return {entry->value, false};
    } else {
      const std::uint32_t hash = hash_of(name);
      Slot& slot = slots_[place_of(name, hash)];
      if (slot.number != 0) return {entries_[slot.number - 1].value, false};
      slot = {hash, static_cast<std::uint32_t>(entries_.size() + 1)};
    }
    return {entries_.emplace_back(Entry{Name(name), std::move(value)}).value, true};
  }

  void reserve(std::size_t count) {
    if (count <= most_without_slots || 2 * count <= slots_.size()) return;
    const std::vector<Slot> old =
        std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
    entries_.reserve(slots_.size() / 2);
    for (const Slot& slot : old) {
      if (slot.number != 0) settle(slot);
    }
    for (std::uint32_t i = 0; old.empty() && i < entries_.size(); ++i)
      settle({hash_of(entries_[i].name), i + 1});
  }

 private:
  static constexpr std::size_t most_without_slots = 8;

  struct Entry {
    Name name;
    T value;
  };
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = 0;  // of an entry, counted from 1
  };

  [[nodiscard]] static std::uint32_t hash_of(std::string_view name) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  }

  /// The name's slot, or the empty one where it belongs.
  [[nodiscard]] std::size_t place_of(std::string_view name, std::uint32_t hash) const {
    for (std::size_t place = hash;; ++place) {
      place &= slots_.size() - 1;
      const Slot& slot = slots_[place];
      if (slot.number == 0 || (slot.hash == hash && entries_[slot.number - 1].name == name))
        return place;
    }
  }

  void settle(const Slot& slot) {
    std::size_t place = slot.hash & (slots_.size() - 1);
    while (slots_[place].number != 0) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;  // at most half full; none while a search of the entries is quicker
};

/// The pointer that the table has for the name, or null.
template <class T>
[[nodiscard]] const T* pointer_in(const NameTable<const T*>& table, std::string_view name) {
  const T* const* found = table.find(name);
  return found == nullptr ? nullptr : *found;
}

}  // namespace heddle::ptx
