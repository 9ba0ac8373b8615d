// Gives each file to a fuzz target, without libFuzzer.

#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "target.hpp"

int main(int count, char** paths) {
  for (int i = 1; i < count; ++i) {
    std::cout << paths[i] << '\n' << std::flush;
    std::ifstream file(paths[i], std::ios::binary);
    if (!file) return 1;
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return count > 1 ? 0 : 1;
}
