#include "backend/check/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <sstream>

#include "backend/host/block.hpp"
#include "base/source_name.hpp"
#include "base/source_text.hpp"
#include "ptx/table.hpp"

namespace heddle::check {
namespace {

std::string_view space_of(Region::Kind kind) {
  switch (kind) {
    case Region::Kind::shared: return "shared";
    case Region::Kind::local: return "local";
    case Region::Kind::constant: return "constant";
    case Region::Kind::parameter: return "parameter";
    default: return "global";
  }
}

/// As the user wrote it, without what compilers and the builder add.
std::string plain_name(const std::string& symbol) {
  if (symbol.starts_with("__local_depot")) return "frame";
  std::string name = source_name(symbol);
  const std::size_t mark = name.find_last_of(":$");
  return mark == std::string::npos || mark + 1 == name.size() ? name : name.substr(mark + 1);
}

/// The first that points into the region, or just past it.
std::string parameter_for(const LaunchRecord& launch, const Region& region) {
  for (const ptx::Parameter& parameter : launch.kernel->signature.parameters) {
    std::uint64_t pointer = 0;
    for (std::size_t at = 0; at + sizeof pointer <= parameter.size; at += sizeof pointer) {
      std::memcpy(&pointer, &launch.arguments[parameter.offset + at], sizeof pointer);
      if (pointer - region.start > region.bytes) continue;
      return parameter.is_array ? fmt::format("{}+{}", parameter.name, at) : parameter.name;
    }
  }
  return "";
}

std::string relation_between(const FindingSite& a, const FindingSite& b) {
  if (a.block != b.block) return "another block";
  return "another thread of its block";
}

/// Empty where there is none to quote.
std::string text_of_file(const std::string& file, const Sources& sources) {
  if (const auto own = sources.find(file); own != sources.end()) return own->second;
  if (std::error_code error; !std::filesystem::is_regular_file(file, error)) return "";
  try {
    return read_text(file).value_or("");
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

Finding Report::use_of(const Origin& origin, std::string_view how, FindingSite use) {
  Finding finding = origin.finding;
  finding.message += fmt::format(", and the value {}", how);
  finding.site.source_text = text_of_line(finding.site.location, *origin.sources);
  finding.other = std::move(use);
  return finding;
}

std::string text_of_line(const Location& location, const Sources& sources) {
  constexpr std::size_t longest = 200;
  std::istringstream text(text_of_file(location.file, sources));
  std::string line;
  for (int number = 0; number < location.line; ++number) {
    if (!std::getline(text, line)) return "";
  }
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  line.erase(0, line.find_first_not_of(' '));
  line.erase(line.find_last_not_of(' ') + 1);
  if (line.size() <= longest) return line;
  std::size_t cut = longest;
  while (cut > 0 && (line[cut] & 0xc0) == 0x80) --cut;  // not inside a UTF-8 character
  return line.substr(0, cut) + "...";
}

FindingSite bare_site_of(const LaunchRecord& launch, std::uint32_t block, std::uint32_t thread,
                         std::uint32_t step, std::string action) {
  const host::Code& code = launch.kernel->code;
  FindingSite site;
  site.kernel = code.name;
  site.location = code.location_of(code.steps[step]);
  site.block = host::coordinates_of(block - launch.first_block, launch.grid);
  site.thread = host::coordinates_of(thread, launch.block);
  site.action = std::move(action);
  return site;
}

FindingSite site_of(const LaunchRecord& launch, std::uint32_t block, std::uint32_t thread,
                    std::uint32_t step, std::string action) {
  FindingSite site = bare_site_of(launch, block, thread, step, std::move(action));
  site.source_text = text_of_line(site.location, *launch.kernel->sources);
  return site;
}

FindingSite site_of(const LaunchRecord& launch, const Access& access) {
  return site_of(launch, access.block, access.thread(), access.step,
                 action_of(launch.kernel->code.steps[access.step], is_write(access.kind())));
}

FindingSite site_of(const Transfer& transfer) {
  return {
      .block = {0, 0, 0},
      .thread = {0, 0, 0},
      .action = fmt::format("{} {} bytes", transfer.writes ? "writes" : "reads", transfer.bytes)};
}

std::string action_of(const host::Step& access, bool writes) {
  if (access.matrix || access.action == host::Action::async)
    return fmt::format("{} with '{}'", writes ? "writes" : "reads", name_of(access.form.opcode()));
  if (access.action == host::Action::call) return "reads in a library call";
  const int bytes = access.element_count() * size_of(access.element_type());
  const char* verb = access.action == host::Action::load    ? "reads"
                     : access.action == host::Action::store ? "writes"
                                                            : "atomically updates";
  return fmt::format("{} {} byte{}", verb, bytes, bytes == 1 ? "" : "s");
}

FindingMemory memory_of(const LaunchRecord& launch, const Region& region, std::uint64_t address) {
  FindingMemory memory{.offset = static_cast<std::int64_t>(address - region.start),
                       .bytes = region.bytes};
  memory.space = space_of(region.kind);
  memory.name = region.name.empty() ? parameter_for(launch, region) : plain_name(region.name);
  return memory;
}

std::string to_string(const FindingMemory& memory) {
  const std::string what = memory.name.empty() ? fmt::format("a {} buffer", memory.space)
                                               : fmt::format("{} '{}'", memory.space, memory.name);
  return fmt::format("offset {} of {} ({} bytes)", memory.offset, what, memory.bytes);
}

Finding race_between(FindingSite site, FindingSite other, FindingMemory memory,
                     bool is_between_queues) {
  Finding finding;
  const std::string rival = !is_between_queues     ? relation_between(site, other)
                            : other.kernel.empty() ? "a transfer on another stream"
                                                   : "a launch on another stream";
  finding.message =
      fmt::format("{} at {}, which {} {} with nothing to order them", site.action,
                  to_string(memory), rival, other.action.starts_with("reads") ? "reads" : "writes");
  finding.site = std::move(site);
  finding.other = std::move(other);
  finding.memory = std::move(memory);
  return finding;
}

std::vector<Finding> merge(std::vector<Finding> findings) {
  const auto line_of = [](const FindingSite& site) { return site.location.to_string(); };
  std::set<std::string> racing;
  for (const Finding& finding : findings) {
    if (finding.kind != FindingKind::race || !finding.other) continue;
    racing.insert({line_of(finding.site), line_of(*finding.other)});
  }

  std::map<std::tuple<FindingKind, std::string, std::string>, std::size_t> places;
  std::vector<Finding> merged;
  for (Finding& finding : findings) {
    std::string first = line_of(finding.site);
    // A read that comes before the write that it races with finds nothing there.
    if (finding.kind == FindingKind::uninitialized && racing.contains(first)) continue;
    const bool is_pair = finding.kind == FindingKind::race || finding.kind == FindingKind::barrier;
    std::string second = is_pair && finding.other ? line_of(*finding.other) : "";
    if (second < first) std::swap(first, second);
    const auto [known, is_new] = places.try_emplace({finding.kind, first, second}, merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
    } else {
      merged[known->second].count += finding.count;
    }
  }
  return merged;
}

}  // namespace heddle::check
