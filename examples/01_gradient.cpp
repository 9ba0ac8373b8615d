// Build a kernel, run it, see it.

#include <fmt/core.h>

#include <cmath>
#include <ostream>
#include <vector>

#include "heddle/heddle.hpp"
#include "picture.hpp"
#include "scenarios.hpp"

namespace heddle::examples {
namespace {

constexpr int image_width = 80;
constexpr int image_height = 30;

// An ordinary function. `trace` calls it once, and each operation becomes an instruction.
void shade(Val<int> width, Val<int> height, Ptr<float> image) {
  Val x = block_index().x * block_size().x + thread_index().x;
  Val y = block_index().y * block_size().y + thread_index().y;
  when((x < width) & (y < height),
       [&] { image[y * width + x] = cast<float>(x + y) / cast<float>(width + height); });
}

bool check(const std::vector<float>& pixels, std::ostream& out) {
  int wrong = 0;
  double sum = 0;
  for (int y = 0; y < image_height; ++y) {
    for (int x = 0; x < image_width; ++x) {
      const float pixel = pixels[y * image_width + x];
      // Division is correctly rounded on every device, so the host's answer is the only one.
      if (pixel != static_cast<float>(x + y) / (image_width + image_height)) ++wrong;
      sum += pixel;
    }
  }
  const bool right = wrong == 0 && std::abs(sum - 1178.1818) < 1e-3;
  out << fmt::format("Pixels: first {}, last {:.6f}, sum {:.4f}: {}\n", pixels.front(),
                     pixels.back(), sum, right ? "right" : fmt::format("{} are WRONG", wrong));
  return right;
}

}  // namespace

KernelProgram<int, int, float*> gradient_program() {
  return trace("gradient", shade, {"width", "height", "image"});
}

bool gradient(const Device& device, const ScenarioOptions& options, std::ostream& out) {
  const MemoryInfo memory = device.memory();
  out << fmt::format("Device: {} ({}), {} MiB free of {} MiB\n", device.info().name,
                     device.info().id, memory.free_bytes >> 20, memory.total_bytes >> 20);

  const KernelProgram program = gradient_program();
  out << fmt::format("PTX: {} bytes\n", program.ptx().size());
  const Kernel kernel = device.load(program);

  const LaunchShape shape = kernel.shape_for(cover(image_width, image_height).with_block({16, 16}));
  out << fmt::format("Launch: {}x{} blocks of {}x{} threads, for {}x{} pixels\n", shape.grid.x,
                     shape.grid.y, shape.block.x, shape.block.y, image_width, image_height);

  const Stream stream(device);
  const Buffer image = stream.upload(std::vector(std::size_t{image_width} * image_height, NAN));
  stream.launch(kernel, shape, image_width, image_height, image);  // a warm-up
  const Event start = stream.record();
  stream.launch(kernel, shape, image_width, image_height, image);
  const double milliseconds = stream.record().milliseconds_since(start);
  const std::vector<float> pixels = stream.download(image);

  const Picture picture{pixels, image_width, image_height};
  draw(picture, options, out);
  out << fmt::format("Kernel time: {:.4f} ms, {:.1f} Mpx/s\n", milliseconds,
                     static_cast<double>(pixels.size()) / milliseconds / 1e3);
  if (!check(pixels, out)) return false;
  if (options.png_path) {
    save_png(picture, *options.png_path);
    out << "Saved " << *options.png_path << '\n';
  }
  return true;
}

}  // namespace heddle::examples
