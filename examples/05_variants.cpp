// Three variants of GEMM, generated without a device, joined in a module, and then compared.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <vector>

#include "heddle/ops.hpp"
#include "heddle/ptx/builder.hpp"
#include "heddle/ptx/module.hpp"
#include "listing.hpp"
#include "scenarios.hpp"

namespace heddle::examples {
namespace {

constexpr ptx::Target volta = {70};

struct Variant {
  std::string name;
  ops::Operation operation;
};

Variant variant_named(const std::string& name, ops::Bindings values = {}) {
  // In f16, which all three serve, and which the first tensor cores take.
  values.insert(values.end(), {{"variant", name}, {"dtype", "f16"}});
  return {name, ops::find("gemm").specialize(values)};
}

std::string generate(const Variant& variant) {
  return variant.operation.specialize({{"m", 1024}, {"n", 1024}, {"k", 1024}}).ptx(volta);
}

std::vector<std::string> entry_points(const ptx::Module& module) {
  std::vector<std::string> names;
  for (const ptx::Function& function : module.functions) {
    if (function.is_kernel) names.push_back(function.name);
  }
  return names;
}

bool share_a_module(const std::string& first, const std::string& second, std::ostream& out) {
  ptx::Builder builder({.version = ptx::Version{8, 0}, .target = volta, .address_size = 64});
  builder.add(ptx::parse(first));
  builder.add(ptx::parse(second));
  const ptx::Module read = ptx::parse(ptx::print(builder.finish()));
  const std::vector<std::string> names = entry_points(read);
  out << fmt::format(
      "One module, of PTX {}.{} for {} with {}-bit addresses, has {} entry points: {}\n",
      read.version.major, read.version.minor, read.target.to_string(), read.address_size,
      names.size(), fmt::join(names, ", "));
  return names.size() == 2 && read.version == ptx::Version{8, 0} && read.target == volta &&
         read.address_size == 64;
}

/// Eighths from -5/8 to 5/8. Their products add up exactly, in any order.
std::vector<Half> pattern(int count, int step) {
  std::vector<Half> values(count);
  for (int i = 0; i < count; ++i) values[i] = Half((i * step % 11 - 5) / 8.0);
  return values;
}

bool agrees_with_host(const Stream& stream, const Variant& variant, std::ostream& out) {
  constexpr int m = 72, n = 48, k = 40;
  const std::vector<Half> a = pattern(m * k, 3), b = pattern(k * n, 7);
  const Buffer<Half> c(stream.device(), {m, n});
  stream.fill(c, Half(NAN));
  variant.operation.dispatch(
      stream,
      {{"a", stream.upload(a).reshape({m, k})}, {"b", stream.upload(b).reshape({k, n})}, {"c", c}});
  const std::vector<Half> found = stream.download(c);
  int equal = 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int j = 0; j < k; ++j) sum += double(a[i / n * k + j]) * double(b[j * n + i % n]);
    if (double(found[i]) == sum) ++equal;
  }
  out << fmt::format("{:<12} {}x{}x{}: {} of {} elements equal the host's: {}\n", variant.name, m,
                     n, k, equal, m * n, equal == m * n ? "right" : "WRONG");
  return equal == m * n;
}

}  // namespace

bool variants(const Device& device, const ScenarioOptions& /*options*/, std::ostream& out) {
  const std::array all = {variant_named("naive"), variant_named("tiled", {{"tile", 32}}),
                          variant_named("tensor_core")};
  std::array<std::string, all.size()> texts;
  out << "GEMM for 1024x1024x1024 in f16, for sm_70:\n";
  for (std::size_t i = 0; i < all.size(); ++i) {
    texts[i] = generate(all[i]);
    out << fmt::format("{:<12} kernel {}, {} bytes in {} lines\n", all[i].name,
                       fmt::join(entry_points(ptx::parse(texts[i])), ", "), texts[i].size(),
                       std::ranges::count(texts[i], '\n'));
  }
  const auto& [naive, tiled, tensor_core] = texts;
  out << "The naive one. ";
  preview(naive, 80, out);

  bool right = tensor_core.find("mma.sync") != std::string::npos;
  out << fmt::format("tensor_core multiplies with wmma or mma: {}\n", right ? "right" : "WRONG");
  right = share_a_module(naive, tiled, out) && right;

  out << fmt::format("Device: {} ({})\n", device.info().name, device.info().id);
  const Stream stream(device);
  right = agrees_with_host(stream, all[0], out) && right;
  if (const std::uint32_t threads = device.info().limits.threads_per_block; threads >= 32 * 32) {
    right = agrees_with_host(stream, all[1], out) && right;
  } else {
    out << fmt::format("A block has {} threads here, so the tile is 16.\n", threads);
    right = agrees_with_host(stream, variant_named("tiled", {{"tile", 16}}), out) && right;
  }
  if (device.info().features.tensor_cores) return agrees_with_host(stream, all[2], out) && right;
  out << "tensor_core  is not run: this device has no tensor cores\n";
  return right;
}

}  // namespace heddle::examples
