"""Times how soon each kernel's CUDA C++ is ready to launch, in a new process, cached and not."""

import argparse
import statistics
import tempfile
from pathlib import Path

from compile_time import PROGRAMS, start
from goals import THE_EIGHT
from tables import table

KERNELS = Path(__file__).resolve().parent / "kernels"
PROCESSES = 15
SQUARE_BLOCKS = {"gradient", "mandelbrot", "sgemm_naive", "sgemm_tiled", "transpose"}


def measure(programs: Path, kernel: Path) -> list[str]:
    block = [16, 16] if kernel.stem in SQUARE_BLOCKS else [256, 1]
    with tempfile.TemporaryDirectory() as cache:
        first, *cached = (start(programs, kernel, block, cache) for _ in range(1 + PROCESSES))
    ready = statistics.median(one.ready_ms for one in cached)
    ptx = statistics.median(one.ptx_ms for one in cached)
    return [kernel.stem, f"{first.ready_ms:.0f}", f"{ready:.2f}", f"{ptx:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=PROGRAMS)
    parser.add_argument("files", type=Path, nargs="*", help=".cu files; else the core eight")
    options = parser.parse_args()
    files = options.files or [KERNELS / f"{name}.cu" for name in THE_EIGHT]
    rows = [measure(options.programs, file) for file in files]
    print(f"\nFrom a .cu file to a kernel that can be launched, in ms; median of {PROCESSES}:\n")
    print(table(["kernel", "first time", "cached", "of which to PTX"], "lrrr", rows))


if __name__ == "__main__":
    main()
