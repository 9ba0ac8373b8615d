#include "backend/cuda/load_failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "backend/cuda/results.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::cuda {
namespace {

/// The first CUDA release and driver branch that read a version of PTX.
struct Release {
  ptx::Version ptx;
  int cuda;  ///< as the driver reports it
  int branch;
};

// Every driver that Heddle loads reads the versions before these.
// clang-format off
constexpr auto releases = std::to_array<Release>({
    {{7, 1}, 11010, 455}, {{7, 2}, 11020, 460}, {{7, 3}, 11030, 465}, {{7, 4}, 11040, 470},
    {{7, 5}, 11050, 495}, {{7, 6}, 11060, 510}, {{7, 7}, 11070, 515}, {{7, 8}, 11080, 520},
    {{8, 0}, 12000, 525}, {{8, 1}, 12010, 530}, {{8, 2}, 12020, 535}, {{8, 3}, 12030, 545},
    {{8, 4}, 12040, 550}, {{8, 5}, 12050, 555}, {{8, 6}, 12070, 565}, {{8, 7}, 12080, 570},
    {{8, 8}, 12090, 575}, {{9, 0}, 13000, 580}, {{9, 1}, 13010, 590}, {{9, 2}, 13020, 595},
    {{9, 3}, 13030, 610},
});
// clang-format on

std::string cuda_name(int version) {
  return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

std::string remedy_for_version(ptx::Version version, int driver_version) {
  const auto* release = std::ranges::find(releases, version, &Release::ptx);
  const std::string needed = release == releases.end()
                                 ? "a newer NVIDIA driver"
                                 : fmt::format("NVIDIA driver r{} ({}) or later", release->branch,
                                               cuda_name(release->cuda));
  return fmt::format(
      "PTX {0} needs {1}, and this one is for {2}. Update the driver, or make the PTX with {2}.",
      version.to_string(), needed, cuda_name(driver_version));
}

/// Empty where the GPU can run the target. A suffix ties it to one architecture, or one family.
std::string remedy_for_target(ptx::Target target, const DeviceInfo& device) {
  const int gpu = device.compute_capability.major * 10 + device.compute_capability.minor;
  const bool runs = target.number <= gpu && (target.suffix != 'a' || target.number == gpu) &&
                    (target.suffix != 'f' || target.number / 10 == gpu / 10);
  if (runs) return {};
  return fmt::format("The PTX is for {0}, and the GPU is sm_{1}: make it for sm_{1} or lower.",
                     target.to_string(), gpu);
}

/// The lines that the compiler's messages name, as in `ptxas input, line 12; error : ...`.
std::set<int> lines_named_in(std::string_view log) {
  constexpr std::string_view mark = ", line ";
  std::set<int> lines;
  for (std::size_t at = log.find(mark); at != std::string_view::npos; at = log.find(mark, at + 1)) {
    int line = 0;
    std::from_chars(log.data() + at + mark.size(), log.data() + log.size(), line);
    if (line > 0) lines.insert(line);
  }
  return lines;
}

std::string quote(std::string_view text, const std::set<int>& lines) {
  constexpr std::size_t longest = 200;
  std::string quoted;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (lines.contains(number)) {
      quoted +=
          fmt::format("\n{:5} | {}", number, line.substr(0, std::min(line.find('\r'), longest)));
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return quoted;
}

}  // namespace

void fail_to_load(const LoadFailure& failure, const Program& program, const DeviceInfo& device) {
  const std::string_view log = failure.log.substr(0, failure.log.find_last_not_of("\n ") + 1);
  const std::set<int> lines = lines_named_in(log);
  ErrorDetails details = {.location = Location(program.file(), lines.empty() ? 0 : *lines.begin()),
                          .log = std::string(log) + quote(program.ptx(), lines)};

  const ptx::Outline outline = ptx::outline(program.ptx(), program.file());
  const Result result = failure.result;
  if (result == Result::unsupported_ptx_version) {
    details.remedy = remedy_for_version(outline.version, failure.driver_version);
  } else if (result == Result::invalid_ptx || result == Result::no_binary_for_gpu) {
    details.remedy = remedy_for_target(outline.target, device);
  }
  fail_with(result, "loading it on " + device.id, std::move(details));
}

}  // namespace heddle::cuda
