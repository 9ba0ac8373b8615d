// Any file is refused with an `InputError`, or gives an array that is saved and read back the same.

#include <sys/mman.h>

#include <stdexcept>

#include "base/descriptor.hpp"
#include "cli/npy/array.hpp"
#include "heddle/error.hpp"
#include "target.hpp"

namespace {

namespace npy = heddle::cli::npy;

npy::Array read_as_file(std::string_view bytes) {
  const heddle::Descriptor file(memfd_create("array", 0));
  if (!file.write(bytes)) throw std::runtime_error("cannot write a file in memory");
  return npy::read("/proc/self/fd/" + std::to_string(file.number()));
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  npy::Array array;
  try {
    array = read_as_file({reinterpret_cast<const char*>(bytes), size});
  } catch (const heddle::InputError&) {
    return 0;
  }
  const npy::Array again = read_as_file(npy::header_for(array.form) + array.bytes);
  if (again.bytes != array.bytes || again.form.shape != array.form.shape ||
      again.form.description != array.form.description)
    throw std::logic_error("the saved array reads back as another");
  return 0;
}
