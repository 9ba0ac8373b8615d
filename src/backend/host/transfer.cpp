// Copies and fills on the host.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "backend/host/task.hpp"

namespace heddle::host {
namespace {

using Axis = backend::Copy::Axis;

std::byte* pointer_to(const backend::Place& place) {
  return reinterpret_cast<std::byte*>(place.address());
}

/// Writes a number of bytes, counted as if they were adjacent, in parts.
class Transfer : public Task {
 public:
  /// No part splits a `grain` of bytes, unless that is larger than a part.
  Transfer(std::size_t bytes, std::size_t grain)
      : bytes_(bytes),
        part_bytes_(grain > most_part_bytes ? most_part_bytes : most_part_bytes / grain * grain) {}

  [[nodiscard]] bool has_several_parts() const override { return bytes_ > part_bytes_; }
  [[nodiscard]] bool has_unclaimed_parts() const override { return next_ < bytes_; }

  void work() noexcept override {
    for (std::size_t begin = 0; (begin = next_.fetch_add(part_bytes_)) < bytes_;) {
      write(begin, std::min(begin + part_bytes_, bytes_));
    }
  }

  // The scheduler calls both under its lock.
  void abort(std::exception_ptr error) override {
    if (!error_) error_ = std::move(error);
    next_ = bytes_;
  }
  [[nodiscard]] std::exception_ptr error() const override { return error_; }

 private:
  static constexpr std::size_t most_part_bytes = std::size_t{1} << 20;

  virtual void write(std::size_t begin, std::size_t end) const = 0;

  std::size_t bytes_;
  std::size_t part_bytes_;
  std::atomic<std::size_t> next_ = 0;
  std::exception_ptr error_;
};

/// `fixed_bytes`, where it is not 0, is `run_bytes` as a constant, which spares a call for each
/// run.
template <std::size_t fixed_bytes>
void copy_runs(std::byte* to, const std::byte* from, Axis axis, std::size_t run_bytes) {
  for (std::size_t i = 0; i < axis.extent; ++i) {
    std::memcpy(to + i * axis.to_stride, from + i * axis.from_stride,
                fixed_bytes != 0 ? fixed_bytes : run_bytes);
  }
}

auto* choose_copy_runs(std::size_t run_bytes) {
  switch (run_bytes) {
    case 1: return copy_runs<1>;
    case 2: return copy_runs<2>;
    case 4: return copy_runs<4>;
    case 8: return copy_runs<8>;
    case 16: return copy_runs<16>;
    default: return copy_runs<0>;
  }
}

std::size_t total_bytes(const backend::Copy& copy) {
  std::size_t bytes = copy.run_bytes;
  for (const Axis& axis : copy.axes) bytes *= axis.extent;
  return bytes;
}

class CopyTask final : public Transfer {
 public:
  explicit CopyTask(backend::Copy copy)
      : Transfer(total_bytes(copy), copy.run_bytes), copy_(std::move(copy)) {}

  [[nodiscard]] std::string title() const override { return "a copy"; }

 private:
  [[nodiscard]] Axis axis(std::size_t index) const {
    return index < copy_.axes.size() ? copy_.axes[index] : Axis{1, 0, 0};
  }

  void write(std::size_t begin, std::size_t end) const override {
    const std::size_t run_bytes = copy_.run_bytes;
    const std::size_t row_runs = axis(0).extent;
    while (begin < end) {
      const std::size_t run = begin / run_bytes;
      const std::size_t skipped = begin % run_bytes;
      std::byte* to = pointer_to(copy_.to) + skipped;
      const std::byte* from = pointer_to(copy_.from) + skipped;
      std::size_t rest = run;
      for (const Axis& each : copy_.axes) {
        to += rest % each.extent * each.to_stride;
        from += rest % each.extent * each.from_stride;
        rest /= each.extent;
      }

      const std::size_t whole_runs = (end - begin) / run_bytes;
      if (skipped != 0 || whole_runs == 0) {
        const std::size_t bytes = std::min(run_bytes - skipped, end - begin);
        std::memcpy(to, from, bytes);
        begin += bytes;
        continue;
      }
      const std::size_t columns = std::min(row_runs - run % row_runs, whole_runs);
      const std::size_t rows_left = axis(1).extent - run / row_runs % axis(1).extent;
      const std::size_t rows = columns < row_runs ? 1 : std::min(rows_left, whole_runs / row_runs);
      copy_rows(to, from, rows, columns);
      begin += rows * columns * run_bytes;
    }
  }

  void copy_rows(std::byte* to, const std::byte* from, std::size_t rows,
                 std::size_t columns) const {
    const Axis inner = axis(0);
    const Axis outer = axis(1);
    auto* const copy_some = choose_copy_runs(copy_.run_bytes);
    // A transpose goes by narrow strips, so that it uses all of each cache line that it reads.
    const std::size_t strip = rows > 1 && outer.from_stride < inner.from_stride ? 16 : columns;
    for (std::size_t column = 0; column < columns; column += strip) {
      const Axis part = {std::min(strip, columns - column), inner.from_stride, inner.to_stride};
      for (std::size_t row = 0; row < rows; ++row) {
        copy_some(to + row * outer.to_stride + column * inner.to_stride,
                  from + row * outer.from_stride + column * inner.from_stride, part,
                  copy_.run_bytes);
      }
    }
  }

  backend::Copy copy_;
};

class FillTask final : public Transfer {
 public:
  explicit FillTask(backend::Fill fill)
      : Transfer(fill.words * fill.word_bytes, fill.word_bytes), fill_(std::move(fill)) {}

  [[nodiscard]] std::string title() const override { return "a fill"; }

 private:
  void write(std::size_t begin, std::size_t end) const override {
    std::array<std::byte, 64> line{};
    for (std::size_t at = 0; at < line.size(); at += fill_.word_bytes) {
      std::memcpy(&line[at], &fill_.word, fill_.word_bytes);
    }
    std::byte* const start = pointer_to(fill_.to);
    for (; end - begin >= line.size(); begin += line.size()) {
      std::memcpy(start + begin, line.data(), line.size());
    }
    std::memcpy(start + begin, line.data(), end - begin);
  }

  backend::Fill fill_;
};

}  // namespace

std::unique_ptr<Task> make_task(backend::Copy copy) {
  return std::make_unique<CopyTask>(std::move(copy));
}

std::unique_ptr<Task> make_task(backend::Fill fill) {
  return std::make_unique<FillTask>(std::move(fill));
}

}  // namespace heddle::host
