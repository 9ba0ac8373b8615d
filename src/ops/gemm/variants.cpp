#include "ops/gemm/variants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/arrays.hpp"
#include "ops/gemm/tiling.hpp"

namespace heddle::ops {
namespace {

using enum ElementType;

struct Simple {
  std::string_view name;
  void (*plan)(Plan&, const Gemm&);
};

/// These serve every type on every device.
constexpr std::array simple_variants{
    Simple{"naive", plan_naive_gemm},
    Simple{"tiled", plan_tiled_gemm},
    Simple{"blocked", plan_blocked_gemm},
    Simple{"cpu", plan_cpu_gemm},
};

/// One kernel. Its name alone chooses a tiling for the shape, and `name_ROWSxCOLUMNS` names one.
struct Family {
  std::string_view name;
  void (*plan)(Plan&, const Gemm&, const Tiling&);
  /// Those that serve the request's type on its device.
  std::span<const Tiling> (*tilings)(const Request&);
};

std::span<const Tiling> only_if(bool serves, std::span<const Tiling> tilings) {
  return serves ? tilings : std::span<const Tiling>();
}

/// tf32 loses precision, so only a request by name may get it: never the heuristic, or tuning.
bool suits_tensor_cores(const Request& request) {
  return request.type() == f32 ? request.has("variant") : request.type() != f64;
}

/// That of the device's tensor cores, or 0.
int major_of(const Request& request) {
  const DeviceInfo& device = request.device();
  return device.features.tensor_cores ? device.compute_capability.major : 0;
}

bool fits_shared_memory(const Request& request, const Tiling& tiling) {
  return warp_tiled_shared_bytes(tiling, request.type()) <= request.device().limits.shared_bytes;
}

std::span<const Tiling> warp_tilings(const Request& request) {
  const std::span<const Tiling> all = warp_tiled_tilings;
  std::span<const Tiling> tilings =
      request.type() == f64 ? all.subspan(1) : only_if(request.type() == f32, all);
  while (!tilings.empty() && !fits_shared_memory(request, tilings.front()))
    tilings = tilings.subspan(1);
  return tilings;
}

constexpr Family warp_tiled = {"warp_tiled", plan_warp_tiled_gemm, warp_tilings};
constexpr Family wmma = {"wmma", plan_wmma_gemm, [](const Request& request) {
                           return only_if(request.type() == f16 && major_of(request) >= 7,
                                          wmma_tilings);
                         }};
constexpr Family mma = {"mma", plan_mma_gemm, [](const Request& request) {
                          return only_if(suits_tensor_cores(request) && major_of(request) >= 8,
                                         mma_tilings);
                        }};
constexpr Family wgmma = {"wgmma", plan_wgmma_gemm, [](const Request& request) {
                            const bool is_hopper =
                                major_of(request) == 9 || is_emulated(request.device());
                            return only_if(suits_tensor_cores(request) && is_hopper, wgmma_tilings);
                          }};
constexpr std::array families{&warp_tiled, &wmma, &mma, &wgmma};

constexpr std::string_view tensor_core_name = "tensor_core";

/// What `tensor_core` stands for, or null. `wgmma` has not yet passed on hardware.
const Family* tensor_core(const Request& request) {
  for (const Family* family : {&mma, &wmma}) {
    if (!family->tilings(request).empty()) return family;
  }
  return nullptr;
}

std::string name_of(const Family& family, const Tiling& tiling) {
  return fmt::format("{}_{}x{}", family.name, tiling.rows, tiling.columns);
}

std::string_view heuristic(const Request& request, const Gemm& gemm) {
  if (request.has("tile")) return "tiled";
  if (is_processor(request.device())) return "cpu";
  // The smallest tile of the others would be nearly empty, and the depth is too small to split.
  if (std::max(gemm.m.value(), gemm.n.value()) <= 16 && gemm.k.value() < 512) return "tiled";
  // The families are cut to the 255 registers of NVIDIA's threads. A device of another make does
  // not say how many it has, so there only tuning chooses them.
  if (!request.device().features.tensor_cores) return "blocked";
  if (!warp_tilings(request).empty()) return warp_tiled.name;
  return tensor_core(request) != nullptr ? tensor_core_name : "blocked";
}

/// Says why, where it is the device that rules out the variant that was asked for.
void check_device_serves(const Request& request, std::string_view name) {
  const DeviceInfo& device = request.device();
  const auto refuse = [&](std::string_view need, ErrorCode code) {
    request.refuse(fmt::format("the variant '{}' needs {}", name, need),
                   "Leave the choice to the library, or use another device.", code);
  };
  for (const std::string_view start : {wmma.name, mma.name, wgmma.name, tensor_core_name}) {
    if (!device.features.tensor_cores && name.starts_with(start))
      refuse(fmt::format("tensor cores, which {} lacks", device.id), ErrorCode::unsupported);
  }
  for (const Tiling& tiling : warp_tiled_tilings) {
    if (fits_shared_memory(request, tiling) || name != name_of(warp_tiled, tiling)) continue;
    refuse(fmt::format("{} bytes of shared memory for {}, but {} has {}",
                       warp_tiled_shared_bytes(tiling, request.type()), name_of(request.type()),
                       device.id, device.limits.shared_bytes),
           ErrorCode::limit_exceeded);
  }
}

void plan_family(Plan& plan, const Gemm& gemm, std::string_view name) {
  if (std::max({gemm.m.value(), gemm.n.value(), gemm.k.value()}) > max_tiled_extent) {
    return plan_blocked_gemm(plan, gemm);
  }
  for (const Family* family : families) {
    const std::span<const Tiling> tilings = family->tilings(plan);
    if (name == family->name || (name == tensor_core_name && family == tensor_core(plan))) {
      return family->plan(plan, gemm, best_tiling(plan.device(), gemm, tilings));
    }
    for (const Tiling& tiling : name.starts_with(family->name) ? tilings : tilings.first(0)) {
      if (name == name_of(*family, tiling)) return family->plan(plan, gemm, tiling);
    }
  }
  plan.refuse(fmt::format("it has no variant '{}'", name));
}

}  // namespace

std::vector<std::string> gemm_variants(const Request& request) {
  if (request.has("tile") && !request.has("variant")) return {"tiled"};  // whatever tuning found
  std::vector<std::string> names;
  names.reserve(24);
  for (const Simple& variant : simple_variants) names.emplace_back(variant.name);
  if (tensor_core(request) != nullptr) names.emplace_back(tensor_core_name);
  // Tuning tries all that is listed, and no tiling for a GPU would win on an emulated device.
  const bool lists_all = request.has("variant") || !is_emulated(request.device());
  for (const Family* family : families) {
    const std::span<const Tiling> tilings = family->tilings(request);
    if (tilings.empty() || (!lists_all && family != &warp_tiled)) continue;
    names.emplace_back(family->name);
    for (const Tiling& tiling : only_if(lists_all, tilings))
      names.push_back(name_of(*family, tiling));
  }
  return names;
}

void plan_gemm(Plan& plan) {
  const Gemm gemm = gemm_problem(plan);
  if (plan.has("variant")) check_device_serves(plan, plan.text("variant"));
  const std::string name = plan.variant(heuristic(plan, gemm));
  if (gemm.c.array.size() == 0) return;
  if (gemm.k.value() == 0) return plan_naive_gemm(plan, gemm);
  const auto* const simple = std::ranges::find(simple_variants, name, &Simple::name);
  if (simple != simple_variants.end()) return simple->plan(plan, gemm);
  plan_family(plan, gemm, name);
}

}  // namespace heddle::ops
