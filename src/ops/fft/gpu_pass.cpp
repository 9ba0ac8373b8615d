// A pass for a GPU. A block keeps a tile of columns in its threads' registers, and shared memory
// only carries them from one stage's threads to the next one's.

#include <algorithm>
#include <bit>
#include <map>

#include "heddle/dsl/control.hpp"
#include "heddle/dsl/threads.hpp"
#include "ops/arrays.hpp"
#include "ops/fft/exchange.hpp"
#include "ops/fft/factors.hpp"
#include "ops/fft/pass_memory.hpp"
#include "ops/fft/tables.hpp"

namespace heddle::ops::fourier {
namespace {

constexpr int most_threads = 256;
constexpr int padding_bytes = 2048;

int shared_bytes_of(const DeviceInfo& device) {
  return static_cast<int>(std::min<std::size_t>(device.limits.shared_bytes, 48 << 10));
}

/// The most numbers in a tile. Shared memory need only hold their real or their imaginary parts.
int tile_size(const DeviceInfo& device, ElementType type) {
  const unsigned fitting = (shared_bytes_of(device) - padding_bytes) / bytes_of(type);
  return std::min(most_threads * largest_radix, static_cast<int>(std::bit_floor(fitting)));
}

/// So many neighbouring columns make 64 bytes.
int fewest_columns(ElementType type) { return 32 / bytes_of(type); }

/// A row needs four threads to fill a sector of memory with each access.
std::vector<int> radices_of(int radix, bool writes_rows) {
  return even_factors(radix, writes_rows ? std::clamp(radix / 4, 2, largest_radix) : largest_radix);
}

template <class T>
class Tile {
 public:
  explicit Tile(const Operands& operands)
      : operands_(operands),
        memory_(operands),
        radix_(operands.constant("radix")),
        radices_(radices_of(radix_, operands.flag("writes_rows"))),
        first_(hand_of(operands.flag("reads_rows"))),
        turns_(!first_.deal.is_along_rows && operands.flag("writes_rows") && radices_.size() > 1),
        later_(turns_ ? hand_of(true) : first_) {
    lay_out_exchanges();
  }

  void run() {
    // Where the deal turns, a thread may have a column to write though it has none to read.
    if (!turns_ && first_.column.exists) when(!*first_.column.exists, [] { exit_thread(); });
    Numbers numbers =
        read([&](const Butterfly& work) { return memory_.reader(first_.column, work.index); });
    if (operands_.has("spectrum") && operands_.has("y_chirp")) numbers = filter(std::move(numbers));
    numbers = all_but_last_stage(std::move(numbers));
    if (turns_ && later_.column.exists) when(!*later_.column.exists, [] { exit_thread(); });
    last_stage(numbers,
               [&](const Butterfly& work) { return memory_.writer(later_.column, work.index); });
  }

 private:
  /// A thread's part of a deal.
  struct Hand {
    Deal deal;
    Val<int> column_in_tile, place;
    Column column;
  };
  /// One of a thread's butterflies. A thread that has one too few repeats the last, unwritten.
  struct Butterfly {
    int first = 0;  ///< the index of that of the thread in place 0
    Val<int> index;
    std::optional<Val<bool>> is_own;
  };
  using Numbers = std::vector<std::vector<Complex<T>>>;  ///< the inputs of each butterfly

  [[nodiscard]] Hand hand_of(bool is_along_rows) const {
    const Deal deal{operands_.constant("columns"), operands_.constant("threads"), is_along_rows};
    const Val thread = thread_index().x;
    const Val column = deal.column_of(thread);
    return {deal, column, deal.place_of(thread),
            memory_.column(block_index().x, deal.columns, column)};
  }
  [[nodiscard]] const Hand& hand(std::size_t stage) const { return stage == 0 ? first_ : later_; }
  [[nodiscard]] int count(std::size_t stage) const { return radix_ / radices_[stage]; }

  void lay_out_exchanges() {
    const int room = operands_.constant("shared_bytes") / int{sizeof(T)};
    const int numbers = first_.deal.columns * radix_;
    planes_ = 2 * numbers + padding_bytes / int{sizeof(T)} <= room ? 2 : 1;
    int done = 1;
    for (std::size_t stage = 0; stage + 1 < radices_.size(); ++stage) {
      exchanges_.push_back(
          lay_out({radices_[stage], count(stage), done},
                  {hand(stage).deal, later_.deal, radices_[stage + 1], sizeof(T), room / planes_}));
      plane_size_ = std::max(plane_size_, exchanges_.back().size());
      done *= radices_[stage];
    }
    if (plane_size_ > 0) shared_.emplace(shared_array<T>(std::int64_t{planes_} * plane_size_));
  }

  [[nodiscard]] std::vector<Butterfly> work_of(std::size_t stage) const {
    const int threads = first_.deal.threads;
    const int last = count(stage) - 1;
    std::vector<Butterfly> all;
    for (int first = 0; first < count(stage); first += threads) {
      const Val index = hand(stage).place + first;
      all.push_back(first + threads <= count(stage)
                        ? Butterfly{first, index}
                        : Butterfly{first, min(index, last), index <= last});
    }
    return all;
  }

  static void if_own(const Butterfly& work, const std::function<void()>& body) {
    if (!work.is_own) return body();
    when(*work.is_own, body);
  }

  [[nodiscard]] Numbers read(const std::function<Reader<T>(const Butterfly&)>& reader_of) const {
    Numbers numbers;
    for (const Butterfly& work : work_of(0)) {
      const Reader<T> reader = reader_of(work);
      std::vector<Complex<T>>& inputs = numbers.emplace_back();
      inputs.reserve(radices_[0]);
      for (int digit = 0; digit < radices_[0]; ++digit) inputs.push_back(reader(digit * count(0)));
    }
    return numbers;
  }

  void compute(std::size_t stage, const Butterfly& work, const std::vector<Complex<T>>& inputs,
               const Writer<T>& write) const {
    if (stage == 0)
      return butterfly<T>(radices_[0], [&](int digit) { return inputs[digit]; }, write);
    const int done = exchanges_[stage - 1].done * radices_[stage - 1];
    const Ptr<T> twiddles =
        operands_.array(twiddles_of_stage(stage)).template as<T>() + work.index % done * 2;
    const auto twiddled = [&](int digit) {
      return digit == 0 ? inputs[0] : inputs[digit] * Complex<T>::load(twiddles + 2 * digit * done);
    };
    butterfly<T>(radices_[stage], twiddled, write);
  }

  /// Does a stage, and gives the inputs of the next.
  [[nodiscard]] Numbers step(std::size_t stage, const Numbers& numbers) {
    const Exchange& exchange = exchanges_[stage];
    const std::vector<Butterfly> writes = work_of(stage), reads = work_of(stage + 1);
    const int next_radix = radices_[stage + 1];
    std::vector<std::map<int, Complex<T>>> outputs(writes.size());
    for (std::size_t i = 0; i < writes.size(); ++i) {
      compute(stage, writes[i], numbers[i],
              [&](int digit, const Complex<T>& value) { outputs[i].emplace(digit, value); });
    }

    std::array<std::vector<Val<T>>, 2> parts;
    const auto plane = [&](int part) { return *shared_ + part % planes_ * plane_size_; };
    for (int first = 0; first < 2; first += planes_) {
      if (is_shared_in_use_) barrier();
      for (std::size_t i = 0; i < writes.size(); ++i) {
        if_own(writes[i], [&] {
          const Val place = exchange.written(hand(stage).column_in_tile, writes[i].index);
          for (int part = first; part < first + planes_; ++part) {
            for (const auto& [digit, value] : outputs[i])
              (plane(part) + place)[digit * exchange.digit_stride] =
                  part == 0 ? value.re : value.im;
          }
        });
      }
      barrier();
      is_shared_in_use_ = true;
      for (const Butterfly& work : reads) {
        const Val place = exchange.read(later_.column_in_tile, work.index);
        for (int part = first; part < first + planes_; ++part) {
          for (int digit = 0; digit < next_radix; ++digit)
            parts[part].emplace_back(
                (plane(part) + place)[digit * exchange.read_stride(next_radix)]);
        }
      }
    }
    Numbers next(reads.size());
    for (std::size_t i = 0; i < parts[0].size(); ++i)
      next[i / next_radix].push_back({parts[0][i], parts[1][i]});
    return next;
  }

  [[nodiscard]] Numbers all_but_last_stage(Numbers numbers) {
    for (std::size_t stage = 0; stage < exchanges_.size(); ++stage) numbers = step(stage, numbers);
    return numbers;
  }

  void last_stage(const Numbers& numbers,
                  const std::function<Writer<T>(const Butterfly&)>& writer_of) const {
    const std::size_t stage = exchanges_.size();
    const std::vector<Butterfly> all = work_of(stage);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if_own(all[i], [&] {
        const Writer<T> write = writer_of(all[i]);
        compute(stage, all[i], numbers[i],
                [&](int digit, const Complex<T>& value) { write(digit * count(stage), value); });
      });
    }
  }

  /// The first half of a convolution. At a power of two, each thread ends with the very positions
  /// that it starts from, so the second half needs no exchange to begin.
  [[nodiscard]] Numbers filter(Numbers numbers) {
    const Ptr<T> spectrum = operands_.array("spectrum").template as<T>() + later_.place * 2;
    std::map<int, Complex<T>> products;
    last_stage(all_but_last_stage(std::move(numbers)), [&](const Butterfly& work) -> Writer<T> {
      return [&, first = work.first](int index, const Complex<T>& value) {
        const int position = first + index;
        products.emplace(position, (value * Complex<T>::load(spectrum + 2 * position)).swapped());
      };
    });
    return read([&](const Butterfly& work) -> Reader<T> {
      return [&, first = work.first](int index) { return products.at(first + index); };
    });
  }

  const Operands& operands_;
  PassMemory<T> memory_;
  int radix_;
  std::vector<int> radices_;
  Hand first_;
  bool turns_;  // whether the first exchange transposes the tile
  Hand later_;
  std::vector<Exchange> exchanges_;
  int planes_ = 2;  // with 1, the real and the imaginary parts take turns
  int plane_size_ = 0;
  std::optional<Ptr<T>> shared_;
  bool is_shared_in_use_ = false;
};

template <class T>
void kernel(const Operands& operands) {
  Tile<T>(operands).run();
}

void launch(Plan& plan, const Pass& pass) {
  const ElementType type = pass.type();
  const std::vector<int> radices = radices_of(pass.radix, pass.writes_rows());
  const Size butterflies = pass.radix / radices.front();
  const Size rounds =
      butterflies.tiles_of(most_threads / (pass.reads_rows() ? 1 : fewest_columns(type)));
  const Size threads = butterflies.tiles_of(rounds);
  const auto columns = static_cast<int>(std::bit_floor(std::min<std::uint64_t>(
      most_threads / threads.value(), tile_size(plan.device(), type) / pass.radix)));

  std::vector<Operand> operands = pass.operands(plan);
  operands.insert(operands.end(), {{"reads_rows", Size(pass.reads_rows())},
                                   {"writes_rows", Size(pass.writes_rows())},
                                   {"columns", Size(columns)},
                                   {"threads", threads},
                                   {"shared_bytes", Size(shared_bytes_of(plan.device()))}});
  std::int64_t done = radices.front();
  for (std::size_t stage = 1; stage < radices.size(); ++stage) {
    operands.push_back(
        {twiddles_of_stage(stage), twiddle_table(plan, type, {radices[stage], done})});
    done *= radices[stage];
  }
  // Left to itself, ptxas spills a few bytes of a general mirrored load, to fit one more block.
  ptx::LaunchBounds bounds;
  if (pass.source.form == Form::half && !pass.n.is_fixed()) bounds.min_blocks = 1;
  plan.launch({.name = "fft_gpu_" + std::to_string(pass.radix),
               .kernel = by_precision(type, kernel<float>, kernel<double>),
               .shape = {.grid = plan.grid(pass.columns().tiles_of(columns)),
                         .block = {static_cast<std::uint32_t>(columns * threads.value())}},
               .operands = std::move(operands),
               .options = {.bounds = bounds}});
}

}  // namespace

Variant gpu_variant(const DeviceInfo& device, ElementType type) {
  const int size = tile_size(device, type);
  return {size, size / fewest_columns(type), true, launch};
}

}  // namespace heddle::ops::fourier
