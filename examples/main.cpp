// Makes a program of the one example that HEDDLE_EXAMPLE names. `HEDDLE_DEVICE` picks the device.

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <span>
#include <string_view>

#include "heddle/heddle.hpp"
#include "scenarios.hpp"

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  const bool has_png = argc == 3 && std::string_view(arguments[1]) == "--png";
  if (argc > 1 && !has_png) {
    std::cerr << "usage: " << arguments[0] << " [--png FILE]\n";
    return 2;
  }
  try {
    heddle::examples::ScenarioOptions options;
    if (has_png) options.png_path = arguments[2];
    const char* no_colour = std::getenv("NO_COLOR");
    options.terminal = isatty(STDOUT_FILENO) != 0;
    options.colour = options.terminal && (no_colour == nullptr || *no_colour == '\0');
    return heddle::examples::HEDDLE_EXAMPLE(heddle::Device::best(), options, std::cout) ? 0 : 1;
  } catch (const heddle::UnavailableError& error) {
    std::cerr << error.what() << '\n';
    return 3;
  } catch (const std::exception& error) {
    // After a failed load, this has the compiler's log and the lines of PTX that the log names.
    std::cerr << error.what() << '\n';
    return 1;
  }
}
