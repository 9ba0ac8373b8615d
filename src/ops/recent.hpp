#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace heddle::ops {

/// A cache that any thread may use. Past its capacity it forgets what has been unused for longest,
/// but never the newest entry.
template <class T>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::optional<T> find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void add(std::string key, T value, std::size_t weight = 1) {
    std::list<Entry> forgotten;  // freed after the lock, since that may wait for a device
    const std::scoped_lock lock(mutex_);
    if (index_.contains(key)) return;
    entries_.push_front({std::move(key), std::move(value), weight});
    index_.emplace(entries_.front().key, entries_.begin());
    weight_ += weight;
    while (weight_ > capacity_ && entries_.size() > 1) {
      weight_ -= entries_.back().weight;
      index_.erase(entries_.back().key);
      forgotten.splice(forgotten.end(), entries_, std::prev(entries_.end()));
    }
  }

 private:
  struct Entry {
    std::string key;
    T value;
    std::size_t weight;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::size_t weight_ = 0;
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
};

}  // namespace heddle::ops
