#include <algorithm>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/transfer.hpp"

namespace heddle::libcuda {
namespace {

template <class Word>
void fill(Address to, std::size_t pitch, Word word, std::size_t width, std::size_t height,
          AsyncStream async) {
  const std::shared_ptr<Stream> stream = usable_stream(async.value_or(nullptr));
  if (width == 0 || height == 0) return;
  const std::size_t row_bytes = stride_sum(width, sizeof word, 0);
  if (height == 1) pitch = row_bytes;
  require(pitch >= row_bytes, "the pitch is less than the width");
  require((to | pitch) % sizeof word == 0, "the address or the pitch is misaligned");
  const Allocation& allocation =
      driver().addresses.holding(to, stride_sum(height - 1, pitch, row_bytes));
  const backend::Place place = {allocation.memory, to - allocation.start()};
  const bool waits = !async && (allocation.is_seen_by_host() || allocation.has_synchronous_copies);
  if (waits) stream->forbid_capture();

  if (pitch == row_bytes) {
    stream->issue(backend::Fill{place, width * height, sizeof word, word}, NodeType::memset);
  } else {
    const auto row = std::make_shared<Staging>(row_bytes);
    std::fill_n(reinterpret_cast<Word*>(row->host_address()), width, word);
    backend::Copy copy = {{row}, place, row_bytes};
    copy.axes.push_back({height, 0, pitch});
    stream->issue(std::move(copy), NodeType::memset);
  }
  if (waits) stream->synchronize();
}

}  // namespace

template <class Word>
void Fills<Word>::row(Address to, Word word, std::size_t count) {
  fill(to, 0, word, count, 1, {});
}

template <class Word>
void Fills<Word>::row_in(Address to, Word word, std::size_t count, StreamHandle stream) {
  fill(to, 0, word, count, 1, stream);
}

template <class Word>
void Fills<Word>::rows(Address to, std::size_t pitch, Word word, std::size_t width,
                       std::size_t height) {
  fill(to, pitch, word, width, height, {});
}

template <class Word>
void Fills<Word>::rows_in(Address to, std::size_t pitch, Word word, std::size_t width,
                          std::size_t height, StreamHandle stream) {
  fill(to, pitch, word, width, height, stream);
}

template struct Fills<std::uint8_t>;
template struct Fills<std::uint16_t>;
template struct Fills<std::uint32_t>;

}  // namespace heddle::libcuda
