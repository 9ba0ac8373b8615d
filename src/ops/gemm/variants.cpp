#include "ops/gemm/variants.hpp"

#include <algorithm>
#include <array>

#include "ops/arrays.hpp"

namespace heddle::ops {
namespace {

struct Variant {
  std::string_view name;
  void (*plan)(Plan&, const Gemm&);
  /// Whether it serves the request's type on its device; null for always.
  bool (*serves)(const Request&) = nullptr;
};

constexpr std::array variants{
    Variant{"naive", plan_naive_gemm},
    Variant{"tiled", plan_tiled_gemm},
    Variant{"blocked", plan_blocked_gemm},
    Variant{"cpu", plan_cpu_gemm},
};

std::string_view heuristic(const Request& request, const Gemm& gemm) {
  if (request.has("tile")) return "tiled";
  if (is_processor(request.device())) return "cpu";
  return std::min(gemm.m.value(), gemm.n.value()) > 16 ? "blocked" : "tiled";
}

}  // namespace

std::vector<std::string> gemm_variants(const Request& request) {
  std::vector<std::string> names;
  for (const Variant& variant : variants) {
    if (variant.serves == nullptr || variant.serves(request)) names.emplace_back(variant.name);
  }
  return names;
}

void plan_gemm(Plan& plan) {
  const Gemm gemm = gemm_problem(plan);
  const std::string name = plan.variant(heuristic(plan, gemm));
  if (gemm.c.array.size() == 0) return;
  if (gemm.k.value() == 0) return plan_naive_gemm(plan, gemm);
  std::ranges::find(variants, name, &Variant::name)->plan(plan, gemm);
}

}  // namespace heddle::ops
