#pragma once

#include <memory>

#include "backend/cpu/frame.hpp"
#include "backend/cpu/note.hpp"
#include "backend/cpu/segment_abi.hpp"

namespace heddle::cpu {

/// What the scheduler of a compiled block must know of a point.
struct CompiledPoint {
  Point::Kind kind;
  std::uint32_t step;  ///< where an interpreted thread would stand
  std::uint32_t turn = 0;
  SegmentFunction segment = nullptr;
};

struct CompiledKernel {
  Gang gang;
  FrameLayout frame;
  std::vector<CompiledPoint> points;
  bool may_fork = false;
  bool goes_by_rows = false;  ///< as in `Plan`
  std::vector<Note> notes;
  std::shared_ptr<const void> machine_code;  ///< keeps the segments callable
};

[[nodiscard]] std::shared_ptr<host::Executable> make_compiled(
    std::shared_ptr<const host::Code> code, std::shared_ptr<const host::ModuleMemory> module,
    CompiledKernel kernel);

/// Of what `make_compiled` gave.
[[nodiscard]] const std::vector<Note>& notes_of(const host::Executable& compiled);

}  // namespace heddle::cpu
