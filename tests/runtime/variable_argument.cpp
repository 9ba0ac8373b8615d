// No concept can tell a variable from a constant, so this file is compiled twice: as it is, and
// with HEDDLE_MISTAKE defined, when the compiler must refuse it.

#include "heddle/stream.hpp"

void launch_with_a_count(const heddle::Stream& stream, const heddle::Kernel<int>& kernel,
                         long count) {
#ifdef HEDDLE_MISTAKE
  stream.launch(kernel, heddle::cover(count), count);
#else
  stream.launch(kernel, heddle::cover(count), static_cast<int>(count));
#endif
}
