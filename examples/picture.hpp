#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "scenarios.hpp"

namespace heddle::examples {

/// Rows of grey pixels, from 0 for black to 1 for white.
struct Picture {
  std::span<const float> pixels;
  int width = 0;
  int height = 0;
};

/// One character for each pixel, in a frame.
void draw(const Picture& picture, const ScenarioOptions& options, std::ostream& out);

/// Throws `InputError` if the file cannot be written, and then leaves an existing one as it was.
void save_png(const Picture& picture, const std::string& path);

}  // namespace heddle::examples
