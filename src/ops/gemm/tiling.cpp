#include "ops/gemm/tiling.hpp"

#include <algorithm>

#include "ops/arrays.hpp"
#include "ops/gemm/traced.hpp"
#include "ops/gemm/variants.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// A shallower part would not repay its trip through memory.
constexpr int64_t least_part_depth = 256;
constexpr int summing_threads = 128;

/// An emulated device plans as an H100 does, so that its results do not depend on its threads.
int64_t processors_of(const DeviceInfo& device) {
  return is_emulated(device) ? 132 : std::max(device.processors, 1);
}

Size tile_count(const Gemm& gemm, const Tiling& tiling) {
  return ops::tile_count(gemm, tiling.rows * tiling.cluster, tiling.columns);
}

template <class Sum>
void sum_parts(const Operands& in) {
  const Index n = in.size("n");
  const Index area = in.size("m") * n;
  const Index i = global_index<int64_t>();
  when(i < in.size("results"), [&] {
    const Index batch = i / area;
    const Index place = i - batch * area;
    const Ptr<const Sum> first =
        in.array("sums").as<const Sum>() + (batch * in.size("parts") * area + place);
    Var<Sum> sum = first[0];
    for_range(1, in.size("parts"), [&](const Index& part) { sum += first[part * area]; });
    const Index row = place / n;
    GemmOutput(in, batch).store(row, place - row * n, sum);
  });
}

void add_factor(std::vector<Operand>& operands, const std::string& name,
                const StoredFactor& factor) {
  add_operands(operands, name, factor.matrix);
  operands.push_back({name + "_along_depth", factor.along == Along::depth});
  operands.push_back({name + "_in_pieces", factor.is_in_pieces()});
}

}  // namespace

bool is_emulated(const DeviceInfo& device) { return device.id == "cpu" || device.id == "check"; }

const Tiling& best_tiling(const DeviceInfo& device, const Gemm& gemm,
                          std::span<const Tiling> tilings) {
  const int64_t processors = processors_of(device);
  return *std::ranges::min_element(tilings, {}, [&](const Tiling& tiling) {
    const int64_t blocks = tile_count(gemm, tiling).value() * tiling.cluster;
    const int64_t waves = (blocks + processors - 1) / processors;
    // A tile costs its area in products, and its sides in loads.
    return static_cast<double>(waves) *
           (tiling.rows * tiling.columns + 32 * (tiling.rows + tiling.columns));
  });
}

bool is_in_runs(const Matrix& matrix, int run) {
  const Array& array = matrix.array;
  const bool rows_fit =
      array.shape[1] == 1 || (array.strides[1] > 0 && array.strides[1] % run == 0);
  return array.is_aligned(run * size_of(array.type)) && array.strides[0] % run == 0 && rows_fit &&
         array.strides[2] == 1 && array.shape[2] % run == 0;
}

bool StoredFactor::is_in_pieces() const {
  return is_in_runs(matrix, piece_bytes / static_cast<int>(size_of(matrix.array.type)));
}

StoredFactor stored_factor(const Gemm& gemm, Side side) {
  const Matrix& matrix = side == Side::left ? gemm.a : gemm.b;
  const Array& array = matrix.array;
  // The stride of an axis of one element tells nothing.
  const bool by_rows =
      array.shape[1] == 1 || (array.shape[2] > 1 && array.strides[2] <= array.strides[1]);
  return {by_rows ? matrix : transposed(matrix),
          by_rows == (side == Side::left) ? Along::depth : Along::outer};
}

TiledProduct::TiledProduct(Plan& plan, const Gemm& gemm, const Tiling& tiling, int depth)
    : plan_(plan),
      gemm_(gemm),
      tiling_(tiling),
      depth_(depth),
      written_(gemm),
      tiles_(tile_count(gemm, tiling)),
      part_depth_(gemm.k) {
  const int64_t processors = processors_of(plan.device());
  const int64_t blocks = tiles_.value() * tiling.cluster;
  const int64_t parts =
      std::min(processors * tiling.resident / blocks, gemm.k.value() / least_part_depth);
  if (blocks >= processors || parts < 2) return;

  const Size wanted =
      tiles_.is_fixed() && gemm.k.is_fixed() ? Size::fixed(parts) : Size::variable(parts);
  part_depth_ = gemm.k.tiles_of(wanted).tiles_of(depth) * depth;
  parts_ = gemm.k.tiles_of(part_depth_);
  tiles_ = tiles_ * parts_;
  written_.batch = gemm.batch * parts_;
  const ElementType sum = computed_type(gemm.type);
  Array sums = plan.scratch({sum, {written_.batch.value(), gemm.m.value(), gemm.n.value()}});
  written_.c = {std::move(sums), gemm.m * gemm.n, gemm.n, 1};
  written_.alpha = {1, true, sum};
  written_.beta = {0, true, sum};
  written_.epilogue = nullptr;
  written_.epilogue_inputs.clear();
}

std::vector<Operand> TiledProduct::operands(const StoredFactor& a, const StoredFactor& b) const {
  std::vector<Operand> operands = output_operands(written_);
  add_factor(operands, "a", a);
  add_factor(operands, "b", b);
  const int run = gemm_.type == ElementType::f64 ? 2 : 4;
  operands.insert(operands.end(), {{"rows", tiling_.rows},
                                   {"columns", tiling_.columns},
                                   {"warp_rows", tiling_.warp_rows},
                                   {"warp_columns", tiling_.warp_columns},
                                   {"cluster", tiling_.cluster},
                                   {"depth", depth_},
                                   {"parts", parts_},
                                   {"part_depth", part_depth_},
                                   {"c_run", is_in_runs(written_.c, run) ? run : 1}});
  return operands;
}

void TiledProduct::launch(Launch kernel) const {
  plan_.launch(std::move(kernel));
  if (parts_.value() == 1) return;
  const Size results = gemm_.batch * gemm_.m * gemm_.n;
  std::vector<Operand> operands = output_operands(gemm_);
  operands.insert(operands.end(),
                  {{"sums", written_.c.array}, {"parts", parts_}, {"results", results}});
  plan_.launch(
      {.name = "gemm_sum_parts",
       .kernel = by_precision(gemm_.type, sum_parts<float>, sum_parts<double>),
       .shape = {.grid = plan_.grid(results.tiles_of(summing_threads)), .block = {summing_threads}},
       .operands = std::move(operands)});
}

}  // namespace heddle::ops
