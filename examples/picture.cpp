#include "picture.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb_image_write.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::examples {
namespace {

struct Characters {
  std::array<const char*, 4> corners;
  const char* horizontal;
  const char* vertical;
  std::array<const char*, 5> shades;
};

constexpr Characters plain{{"+", "+", "+", "+"}, "-", "|", {" ", ".", ":", "*", "#"}};
constexpr Characters shaded{{"┌", "┐", "└", "┘"}, "─", "│", {" ", "░", "▒", "▓", "█"}};

/// A pixel on a scale from 0 to `top`. NaN is 0.
int level(float pixel, int top) {
  return pixel > 0 ? static_cast<int>(std::lround(std::min(pixel, 1.0f) * static_cast<float>(top)))
                   : 0;
}

std::error_code write_png(const Picture& picture, const std::filesystem::path& path) {
  std::vector<unsigned char> greys;
  for (const float pixel : picture.pixels) {
    greys.push_back(static_cast<unsigned char>(level(pixel, 255)));
  }
  std::ofstream file(path, std::ios::binary);
  if (!file) return {errno, std::generic_category()};
  const auto append = [](void* stream, void* bytes, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
  };
  const int encoded = stbi_write_png_to_func(append, &file, picture.width, picture.height, 1,
                                             greys.data(), picture.width);
  file.close();
  return encoded != 0 && file ? std::error_code() : make_error_code(std::errc::io_error);
}

}  // namespace

void draw(const Picture& picture, const ScenarioOptions& options, std::ostream& out) {
  constexpr int darkest_grey = 232;  // the last 24 of a terminal's 256 colours
  const Characters& characters = options.terminal ? shaded : plain;
  std::string edge;
  for (int x = 0; x < picture.width; ++x) edge += characters.horizontal;

  out << characters.corners[0] << edge << characters.corners[1] << '\n';
  for (std::size_t first = 0; first < picture.pixels.size(); first += picture.width) {
    out << characters.vertical;
    for (const float pixel : picture.pixels.subspan(first, picture.width)) {
      if (options.colour) out << "\033[38;5;" << darkest_grey + level(pixel, 23) << 'm';
      out << characters.shades[level(pixel, 4)];
    }
    out << (options.colour ? "\033[0m" : "") << characters.vertical << '\n';
  }
  out << characters.corners[2] << edge << characters.corners[3] << '\n';
}

void save_png(const Picture& picture, const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(path, error);
  if (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored)) {
    throw InputError(ErrorCode::invalid_file, "this is not a regular file",
                     {.location = Location(path)});
  }
  const fs::path draft = target.string() + "." + std::to_string(getpid()) + ".part";
  if (!error) error = write_png(picture, draft);
  if (!error) fs::rename(draft, target, error);
  if (!error) return;
  fs::remove(draft, ignored);
  throw InputError(ErrorCode::invalid_file, "the picture cannot be saved: " + error.message(),
                   {.location = Location(path)});
}

}  // namespace heddle::examples
