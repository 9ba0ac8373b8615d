#include "heddle/program.hpp"

#include "base/source_text.hpp"

namespace heddle {

Program::Program(std::string ptx, std::string file, CompilerOutput output)
    : ptx_(std::move(ptx)), file_(std::move(file)), output_(std::move(output)) {
  tidy_text(ptx_, file_);
}

}  // namespace heddle
