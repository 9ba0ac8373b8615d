#pragma once

#include <gtest/gtest.h>

#include "backend/cpu/kernel_text.hpp"
#include "heddle/stream.hpp"

namespace heddle::test {

using Words = std::vector<std::uint32_t>;

inline const std::string store_index = "mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0], %i;";

/// Runs the kernel on `words`, and gives what it leaves there.
inline Words run(const Program& program, const LaunchShape& shape, const Words& words,
                 std::uint64_t n = 0, const LoadOptions& options = {}) {
  const Stream stream(Device::named("cpu"));
  const Buffer data = stream.upload(words);
  stream.launch(stream.device().load(program, options).kernel<std::uint32_t*, std::uint64_t>("k"),
                shape, data, n);
  return stream.download(data);
}

class OnBothPaths : public testing::TestWithParam<bool> {
 protected:
  const LoadOptions options{.interpret = GetParam()};
};

}  // namespace heddle::test
