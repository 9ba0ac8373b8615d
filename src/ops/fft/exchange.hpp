#pragma once

// How the threads of a GPU's block share a tile of columns, and hand numbers from stage to stage.

namespace heddle::ops::fourier {

/// Which column each thread works on, and its place among that column's threads.
struct Deal {
  int columns = 1;
  int threads = 1;             ///< for each column
  bool is_along_rows = false;  ///< neighbouring threads share a column, and not a place

  template <class Integer>
  [[nodiscard]] Integer column_of(const Integer& thread) const {
    return is_along_rows ? thread / threads : thread % columns;
  }
  template <class Integer>
  [[nodiscard]] Integer place_of(const Integer& thread) const {
    return is_along_rows ? thread % threads : thread / columns;
  }
};

/// The layout of shared memory between two stages. Every address is a thread's own plus a constant.
struct Exchange {
  int radix = 1;        ///< of the stage that writes
  int butterflies = 1;  ///< of that stage, in a column
  int done = 1;         ///< the product of the radices before it
  int digit_stride = 0;
  int column_stride = 0;
  int butterfly_stride = 0;

  [[nodiscard]] int size() const { return radix * digit_stride; }

  /// Where a butterfly puts its first output. The others follow at `digit_stride`.
  template <class Integer>
  [[nodiscard]] Integer written(const Integer& column, const Integer& butterfly) const {
    return column * column_stride + butterfly * butterfly_stride;
  }
  /// Where a butterfly of the next stage finds its first input.
  template <class Integer>
  [[nodiscard]] Integer read(const Integer& column, const Integer& butterfly) const {
    const Integer above = butterfly / done;
    return above % radix * digit_stride +
           written<Integer>(column, above / radix * done + butterfly % done);
  }
  /// From there to its next input.
  [[nodiscard]] int read_stride(int next_radix) const {
    return butterflies / next_radix * butterfly_stride;
  }
};

struct ExchangeNeeds {
  Deal writers, readers;
  int next_radix = 1;
  int element_bytes = 4;
  int room = 0;  ///< in elements
};

/// `stage` with the strides that give the fewest bank conflicts within the room.
[[nodiscard]] Exchange lay_out(Exchange stage, const ExchangeNeeds& needs);

}  // namespace heddle::ops::fourier
