#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "backend/check/taint.hpp"
#include "backend/check/world.hpp"

namespace heddle::check {

/// The findings of one command.
class Report {
 public:
  /// Calls `make` only the first time for a kind and two numbers, such as those of two steps.
  template <class Make>
  void add(FindingKind kind, std::uint32_t first, std::uint32_t second, Make make) {
    const auto [known, is_new] = places_.try_emplace({kind, first, second}, findings_.size());
    if (!is_new) {
      ++findings_[known->second].count;
      return;
    }
    findings_.push_back(make());
    findings_.back().kind = kind;
  }

  /// `make_use` gives the site where the undefined value came to matter; `how` says in what way.
  template <class MakeUse>
  void add_use(const World& world, OriginId id, std::string_view how, MakeUse make_use) {
    const Origin& origin = world.origin(id);
    if (origin.has_raced) return;

    add(origin.finding.kind, id / 2, UINT32_MAX, [&] { return use_of(origin, how, make_use()); });
  }

  [[nodiscard]] std::vector<Finding> take() { return std::move(findings_); }

 private:
  static Finding use_of(const Origin& origin, std::string_view how, FindingSite use);

  std::map<std::tuple<FindingKind, std::uint32_t, std::uint32_t>, std::size_t> places_;
  std::vector<Finding> findings_;
};

/// Without the space around it; empty where neither `sources` nor the disk has the file.
[[nodiscard]] std::string text_of_line(const Location& location, const Sources& sources);

/// `block` is the device's own number for it. It leaves out the source text.
[[nodiscard]] FindingSite bare_site_of(const LaunchRecord& launch, std::uint32_t block,
                                       std::uint32_t thread, std::uint32_t step,
                                       std::string action);
[[nodiscard]] FindingSite site_of(const LaunchRecord& launch, std::uint32_t block,
                                  std::uint32_t thread, std::uint32_t step, std::string action);
[[nodiscard]] FindingSite site_of(const LaunchRecord& launch, const Access& access);
[[nodiscard]] FindingSite site_of(const Transfer& transfer);

/// Such as `reads 4 bytes`. `writes` matters for a step that does both.
[[nodiscard]] std::string action_of(const host::Step& access, bool writes = false);
[[nodiscard]] FindingMemory memory_of(const LaunchRecord& launch, const Region& region,
                                      std::uint64_t address);
/// Such as `offset 8 of shared 'tile' (64 bytes)`.
[[nodiscard]] std::string to_string(const FindingMemory& memory);

[[nodiscard]] Finding race_between(FindingSite site, FindingSite other, FindingMemory memory,
                                   bool is_between_queues);

/// Makes one of those that have the same kind and lines.
[[nodiscard]] std::vector<Finding> merge(std::vector<Finding> findings);

}  // namespace heddle::check
