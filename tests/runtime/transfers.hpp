#pragma once

#include <numeric>

#include "support/devices.hpp"

namespace heddle::test {

/// Tests that launch no kernel of their own, and so need no run on the interpreter.
class Transfers : public OnEveryDevice {};

inline std::vector<TestDevice> every_device_once() {
  std::vector<TestDevice> devices = every_device();
  std::erase_if(devices, [](const TestDevice& each) { return each.options.interpret; });
  return devices;
}

inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Where each element of a layout lies, in C order, by the definition of strides.
inline std::vector<int> positions(const Shape& shape, const Strides& strides, std::size_t offset) {
  std::vector<int> result = {static_cast<int>(offset)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<int> finer;
    for (const int start : result) {
      for (std::size_t i = 0; i < shape[axis]; ++i)
        finer.push_back(start + static_cast<int>(i * strides[axis]));
    }
    result = finer;
  }
  return result;
}

}  // namespace heddle::test
