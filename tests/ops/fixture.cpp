#include "ops/fixture.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <random>

namespace heddle::test {
namespace {

template <class Function>
auto with_element(ElementType type, const Function& function) {
  switch (type) {
    case ElementType::i8: return function(std::int8_t{});
    case ElementType::i16: return function(std::int16_t{});
    case ElementType::i32: return function(std::int32_t{});
    case ElementType::i64: return function(std::int64_t{});
    case ElementType::u8: return function(std::uint8_t{});
    case ElementType::u16: return function(std::uint16_t{});
    case ElementType::u32: return function(std::uint32_t{});
    case ElementType::u64: return function(std::uint64_t{});
    case ElementType::f16: return function(Half{});
    case ElementType::bf16: return function(BFloat16{});
    case ElementType::f32: return function(float{});
    default: return function(double{});
  }
}

bool is_opencl(const TestDevice& device) { return device.label.starts_with("opencl"); }

}  // namespace

double roundoff(ElementType type) {
  switch (type) {
    case ElementType::f16: return 0x1p-11;
    case ElementType::bf16: return 0x1p-8;
    case ElementType::f32: return 0x1p-24;
    case ElementType::f64: return 0x1p-53;
    default: return 0;
  }
}

double computed_roundoff(ElementType type) { return std::min(roundoff(type), 0x1p-24); }

double tiniest(ElementType type) {
  switch (type) {
    case ElementType::f16: return 0x1p-24;
    case ElementType::bf16: return 0x1p-133;
    case ElementType::f32: return 0x1p-149;
    default: return 0x1p-1074;
  }
}

double rounded(ElementType type, double number) {
  return with_element(type,
                      [&]<class T>(T) { return static_cast<double>(static_cast<T>(number)); });
}

Numbers random_numbers(ElementType type, std::size_t count, double low, double high,
                       unsigned seed) {
  std::mt19937_64 engine(seed);
  Numbers numbers(count);
  for (double& number : numbers)
    number =
        rounded(type, low + (high - low) * std::ldexp(static_cast<double>(engine() >> 11), -53));
  return numbers;
}

std::size_t count_of(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

::testing::AssertionResult are_within(const Numbers& found, const Numbers& expected,
                                      const std::function<double(std::size_t)>& bound) {
  if (found.size() != expected.size())
    return ::testing::AssertionFailure() << found.size() << " numbers, not " << expected.size();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const bool is_right = std::isnan(expected[i])   ? std::isnan(found[i])
                          : std::isinf(expected[i]) ? found[i] == expected[i]
                                                    : std::abs(found[i] - expected[i]) <= bound(i);
    if (is_right) continue;
    return ::testing::AssertionFailure()
           << fmt::format("element {} is {}, not {} within {}", i, found[i], expected[i], bound(i));
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult are_same(const Numbers& found, const Numbers& expected) {
  return are_within(found, expected, [](std::size_t) { return 0; });
}

std::vector<TestDevice> library_devices() {
  std::vector<TestDevice> devices = every_device();
  std::erase_if(devices, [](const TestDevice& device) {
    return device.options.interpret || (is_opencl(device) && !is_full_suite());
  });
  return devices;
}

std::vector<TestDevice> opencl_devices() {
  std::vector<TestDevice> devices = every_device();
  std::erase_if(devices, std::not_fn(is_opencl));
  return devices;
}

AnyView OnLibraryDevices::upload(ElementType type, const Extents& shape, const Numbers& numbers) {
  return with_element(type, [&]<class T>(T) {
    std::vector<T> elements(numbers.size());
    std::ranges::transform(numbers, elements.begin(), [](double x) { return static_cast<T>(x); });
    return AnyView(stream().upload(elements).reshape(shape));
  });
}

Numbers OnLibraryDevices::download(const AnyView& view) {
  return with_element(view.type(), [&]<class T>(T) {
    const std::vector<T> elements = stream().download(view.as<T>());
    Numbers numbers(elements.size());
    std::ranges::transform(elements, numbers.begin(), [](T x) { return static_cast<double>(x); });
    return numbers;
  });
}

AnyView OnLibraryDevices::allocate(const ops::Layout& layout) {
  return AnyView::allocate(device(), layout.type,
                           Extents(layout.shape.begin(), layout.shape.end()));
}

Numbers OnLibraryDevices::call(const ops::Operation& operation, ops::Bindings arguments) {
  const AnyView out = allocate(operation.result(arguments));
  arguments.push_back({"out", out});
  operation.dispatch(stream(), arguments);
  return download(out);
}

std::vector<std::string> OnLibraryDevices::variants() const {
  if (on_opencl()) return {"gpu"};
  if (is_full_suite() || device().info().id != "cpu") return {"gpu", "cpu"};
  return {"cpu"};
}

}  // namespace heddle::test
