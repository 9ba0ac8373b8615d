// A pass for a processor. Eight threads are the lanes of one vector, and loop over a tile that
// stays in shared memory, with its real and imaginary parts apart. The lanes take eight columns, or
// eight neighbours in one row. Stages work in place, so the digits of the result come out reversed,
// and the last stage reads them in their natural order: for a row, that is its only transposition.

#include <algorithm>
#include <bit>
#include <map>

#include "heddle/dsl/control.hpp"
#include "heddle/dsl/threads.hpp"
#include "ops/arrays.hpp"
#include "ops/fft/factors.hpp"
#include "ops/fft/pass_memory.hpp"
#include "ops/fft/tables.hpp"

namespace heddle::ops::fourier {
namespace {

constexpr int lanes = 8;
/// In numbers. It keeps the slabs of a tile out of one another's sets of the cache.
constexpr int padding = 16;

/// A tile has a slab for each output of the first stage: its real parts, then its imaginary parts.
int slab_pitch(int numbers_in_slab) { return 2 * numbers_in_slab + padding; }

/// In numbers. A staged row follows the slabs, likewise in two parts.
int tile_size(int radix, int slabs, int width, bool is_staged) {
  return slabs * slab_pitch(radix / slabs * width) + (is_staged ? 2 * (radix + padding) : 0);
}

/// Of numbers whose imaginary parts lie `apart` from their real ones.
template <class T>
Reader<T> reader_of_parts(const Ptr<T>& first, int stride, int apart) {
  return [=](int i) { return Complex<T>{first[i * stride], first[i * stride + apart]}; };
}
template <class T>
Writer<T> writer_of_parts(const Ptr<T>& first, int stride, int apart) {
  return [=](int i, const Complex<T>& value) {
    first[i * stride] = value.re;
    first[i * stride + apart] = value.im;
  };
}

template <class T>
class Tile {
 public:
  explicit Tile(const Operands& operands)
      : operands_(operands),
        memory_(operands),
        radix_(operands.constant("radix")),
        radices_(even_factors(radix_, largest_radix)),
        width_(operands.constant("width")),
        is_staged_(operands.flag("is_staged")),
        slabs_(radices_.front()),
        slab_size_(radix_ / slabs_ * width_),
        pitch_(slab_pitch(slab_size_)),
        lane_(thread_index().x),
        tile_(Index(block_index().x) * operands.block().y + thread_index().y),
        shared_(dynamic_shared<T>() +
                thread_index().y * tile_size(radix_, slabs_, width_, is_staged_)) {}

  void run() const {
    const Index tiles(operands_, "tiles");
    if (operands_.block().y > 1 && !tiles.is_multiple_of(static_cast<int>(operands_.block().y)))
      when(tile_.value() >= tiles.value(), [] { exit_thread(); });
    const Column own = memory_.column_in_line(tile_, width_, width_ == 1 ? Index() : Index(lane_));
    if (radices_.size() == 1) {
      return if_exists(
          own, [&] { butterfly<T>(radix_, memory_.reader(own, 0), memory_.writer(own, 0)); });
    }
    if (is_staged_) {
      sweep(radix_, true, [&](const Val<int>& i) { row_writer(i)(0, memory_.reader(own, i)(0)); });
      barrier();
    }
    if_exists(own, [&] { first_stage(own); });
    int done = slabs_;
    for (std::size_t stage = 1; stage + 1 < radices_.size(); ++stage) {
      if (width_ == 1) barrier();
      if_exists(own, [&] { middle_stage(stage, done); });
      done *= radices_[stage];
    }
    if (!operands_.flag("writes_rows"))
      return if_exists(own, [&] { last_stage(own, lane_, false); });
    barrier();
    sweep(width_, false, [&](const Val<int>& place) {
      const Column column = width_ == 1 ? own : memory_.column_in_line(tile_, width_, place);
      if_exists(column, [&] { last_stage(column, place, true); });
    });
    if (!is_staged_) return;
    barrier();
    sweep(radix_, true, [&](const Val<int>& i) { memory_.writer(own, i)(0, row_reader(i)(0)); });
  }

 private:
  using Body = std::function<void(const Val<int>&)>;

  static void if_exists(const Column& column, const std::function<void()>& body) {
    if (!column.exists) return body();
    when(*column.exists, body);
  }

  /// Runs `body(i)` for each `i` below `count`: shared among the lanes, or all in each lane.
  void sweep(int count, bool is_across_lanes, const Body& body) const {
    if (count == 1 && !is_across_lanes) return body(0);
    if (!is_across_lanes) return for_range(0, count, body);
    for_range(0, count, lanes, [&](const Val<int>& first) {
      const Val i = first + lane_;
      if (count % lanes == 0) return body(i);
      when(i < count, [&] { body(i); });
    });
  }

  [[nodiscard]] Val<int> slot_of(const Val<int>& position) const {
    return width_ == 1 ? position : position * width_ + lane_;
  }
  [[nodiscard]] Reader<T> tile_reader(const Ptr<T>& first, int stride) const {
    return reader_of_parts(first, stride, slab_size_);
  }
  [[nodiscard]] Writer<T> tile_writer(const Ptr<T>& first, int stride) const {
    return writer_of_parts(first, stride, slab_size_);
  }
  [[nodiscard]] Reader<T> row_reader(const Val<int>& position) const {
    return reader_of_parts(shared_ + position + slabs_ * pitch_, 1, radix_ + padding);
  }
  [[nodiscard]] Writer<T> row_writer(const Val<int>& position) const {
    return writer_of_parts(shared_ + position + slabs_ * pitch_, 1, radix_ + padding);
  }

  /// Reads a contiguous run of numbers 16 bytes at a time.
  [[nodiscard]] Reader<T> run_reader(const Ptr<T>& first) const {
    constexpr int count = 16 / sizeof(T);
    using Vector = std::array<Val<T>, count>;
    return [=, this, loaded = std::map<int, std::pair<Vector, Vector>>()](int digit) mutable {
      const int start = digit / count * count;
      if (!loaded.contains(start)) {
        loaded.emplace(start, std::pair{load_vector<count>(first + start),
                                        load_vector<count>(first + (start + slab_size_))});
      }
      const auto& [re, im] = loaded.at(start);
      return Complex<T>{re[digit % count], im[digit % count]};
    };
  }

  /// Where the butterflies of a stage start within a slab, for the outputs of the stages between.
  [[nodiscard]] Val<int> start_of(std::size_t stage, const Val<int>& outputs) const {
    Var<int> start;
    int weight = slab_size_;
    int below = 1;
    for (std::size_t earlier = 1; earlier < stage; ++earlier) {
      weight /= radices_[earlier];
      const Val above = outputs / below;
      start += (earlier + 1 == stage ? above : above % radices_[earlier]) * weight;
      below *= radices_[earlier];
    }
    return start;
  }

  void twiddled_butterfly(std::size_t stage, const Val<int>& outputs, const Val<int>& slab,
                          const Reader<T>& read, const Writer<T>& write) const {
    const Ptr<T> twiddles = operands_.array(twiddles_of_stage(stage)).template as<T>() +
                            outputs * (radices_[stage] * 2 * slabs_) + slab;
    const auto twiddled = [&](int digit) {
      const Complex<T> value = read(digit);
      if (digit == 0) return value;
      return value * Complex<T>{twiddles[2 * digit * slabs_], twiddles[(2 * digit + 1) * slabs_]};
    };
    butterfly<T>(radices_[stage], twiddled, write);
  }

  void first_stage(const Column& column) const {
    const int count = radix_ / slabs_;
    sweep(count, width_ == 1, [&](const Val<int>& position) {
      const Reader<T> read = is_staged_ ? row_reader(position) : memory_.reader(column, position);
      butterfly<T>(
          slabs_, [&](int digit) { return read(digit * count); },
          tile_writer(shared_ + slot_of(position), pitch_));
    });  // NOLINT(*.NewDeleteLeaks): the analyser loses a std::function in `?:`
  }

  void middle_stage(std::size_t stage, int done) const {
    const int count = radix_ / done / radices_[stage];
    sweep(slabs_, false, [&](const Val<int>& slab) {
      sweep(done / slabs_, false, [&](const Val<int>& outputs) {
        const Ptr<T> start = shared_ + (slab * pitch_ + start_of(stage, outputs));
        sweep(count, width_ == 1, [&](const Val<int>& position) {
          const Ptr<T> first = start + slot_of(position);
          twiddled_butterfly(stage, outputs, slab, tile_reader(first, count * width_),
                             tile_writer(first, count * width_));
        });
      });
    });
  }

  void last_stage(const Column& column, const Val<int>& place, bool is_across_lanes) const {
    const std::size_t stage = radices_.size() - 1;
    const int done = radix_ / radices_[stage];
    const bool has_whole_runs = width_ == 1 && radices_[stage] % 4 == 0;
    sweep(done / slabs_, false, [&](const Val<int>& outputs) {
      const Ptr<T> start = shared_ + (start_of(stage, outputs) + place);
      sweep(slabs_, is_across_lanes, [&](const Val<int>& slab) {
        const Ptr<T> first = start + slab * pitch_;
        const Val position = outputs * slabs_ + slab;
        const Writer<T> write =
            is_staged_ ? row_writer(position) : memory_.writer(column, position);
        twiddled_butterfly(stage, outputs, slab,
                           has_whole_runs ? run_reader(first) : tile_reader(first, width_),
                           [&](int digit, const Complex<T>& value) { write(digit * done, value); });
      });  // NOLINT(*.NewDeleteLeaks): as in the first stage
    });
  }

  const Operands& operands_;
  PassMemory<T> memory_;
  int radix_;
  std::vector<int> radices_;
  int width_;  // the columns in a tile
  bool is_staged_;
  int slabs_;
  int slab_size_;
  int pitch_;
  Val<int> lane_;
  Index tile_;
  Ptr<T> shared_;
};

template <class T>
void kernel(const Operands& operands) {
  Tile<T>(operands).run();
}

/// As `PassMemory::column_in_line` cuts them.
Size count_tiles(const Pass& pass, int width) {
  for (const Size extent : {pass.inner, pass.done, pass.remaining}) {
    if (extent.value() > 1) return pass.columns() / extent * extent.tiles_of(width);
  }
  return pass.outer.tiles_of(width);
}

/// Whether the lanes go along rows: where a row fills them, or where there are too few columns to.
bool suits_rows(const Pass& pass, const std::vector<int>& radices, const Variant& limits) {
  if (!pass.writes_rows() || radices.size() == 1) return false;
  if (pass.columns().value() < lanes || pass.radix > limits.longest_column) return true;
  return radices.front() % lanes == 0 && (!pass.reads_rows() || radices.back() % lanes == 0);
}

/// The butterflies of a row of middling length skip about within a page or two, which defeats the
/// prefetcher. Such a row is faster if it is copied in and out in order.
bool suits_staging(const Pass& pass, const Variant& limits) {
  const auto is_plain = [](const Signal& end) { return end.form == Form::complex && !end.chirp; };
  const int bytes = 2 * pass.radix * bytes_of(pass.type());
  return is_plain(pass.source) && is_plain(pass.target) && pass.radix >= 256 && bytes <= 16 << 10 &&
         2 * pass.radix < limits.longest_row;
}

void launch(Plan& plan, const Pass& pass) {
  const ElementType type = pass.type();
  const Variant limits = cpu_variant(plan.device(), type);
  const std::vector<int> radices = even_factors(pass.radix, largest_radix);
  const int slabs = radices.front();
  const bool writes_rows = suits_rows(pass, radices, limits);
  const int width = writes_rows && pass.reads_rows() ? 1 : lanes;
  const bool is_staged = width == 1 && suits_staging(pass, limits);
  const Size tiles = count_tiles(pass, width);
  // Small tiles share a block, and so the cost of starting one.
  const int tiles_in_block = std::clamp(512 / (pass.radix * width), 1, width == 1 ? 8 : 16);
  const std::size_t tile_bytes =
      radices.size() == 1 ? 0 : size_of(type) * tile_size(pass.radix, slabs, width, is_staged);

  std::vector<Operand> operands = pass.operands(plan);
  operands.insert(operands.end(), {{"writes_rows", Size(writes_rows)},
                                   {"width", Size(width)},
                                   {"is_staged", Size(is_staged)},
                                   {"tiles", tiles}});
  std::int64_t done = slabs;
  for (std::size_t stage = 1; stage < radices.size(); ++stage) {
    operands.push_back(
        {twiddles_of_stage(stage), twiddle_table(plan, type, {done, radices[stage], slabs})});
    done *= radices[stage];
  }
  plan.launch({.name = "fft_cpu_" + std::to_string(pass.radix),
               .kernel = by_precision(type, kernel<float>, kernel<double>),
               .shape = {.grid = plan.grid(tiles.tiles_of(tiles_in_block)),
                         .block = {lanes, static_cast<std::uint32_t>(tiles_in_block)},
                         .shared_bytes = tile_bytes * tiles_in_block},
               .operands = std::move(operands),
               .options = {.bounds = {.min_blocks = 1}},  // or ptxas may spill, to fit more
               .gang_width = lanes});
}

}  // namespace

Variant cpu_variant(const DeviceInfo& device, ElementType type) {
  const std::size_t fitting =
      device.limits.shared_bytes / size_of(type) - std::size_t{largest_radix} * padding;
  const auto size = static_cast<int>(std::bit_floor(fitting / 2));
  return {size, size / lanes, false, launch};
}

}  // namespace heddle::ops::fourier
