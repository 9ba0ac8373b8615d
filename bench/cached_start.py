"""Times how soon each kernel's CUDA C++ is ready to launch, in a new process, cached and not."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROCESSES = 15
SQUARE_BLOCKS = {"gradient", "mandelbrot", "sgemm_naive", "sgemm_tiled", "transpose"}


def start(program: Path, kernel: Path, cache: str) -> list[float]:
    block = ["16", "16"] if kernel.stem in SQUARE_BLOCKS else ["256", "1"]
    environment = os.environ | {"HEDDLE_CACHE_DIR": cache, "HEDDLE_CACHE_MIB": "64"}
    output = subprocess.check_output([str(program), str(kernel), *block], env=environment)
    return [float(word) for word in output.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/release/bin")
    parser.add_argument(
        "files", type=Path, nargs="*", help=".cu files; else those of the benchmark"
    )
    options = parser.parse_args()
    program = options.programs / "bench_cached"

    print(f"\nFrom a .cu file to a kernel that can be launched, in ms; median of {PROCESSES}:\n")
    print("| kernel | first time | cached | of which to PTX |\n|---|--:|--:|--:|")
    for kernel in options.files or sorted((HERE / "kernels").glob("*.cu")):
        with tempfile.TemporaryDirectory() as cache:
            first, *cached = (start(program, kernel, cache) for _ in range(1 + PROCESSES))
        ready, ptx = (statistics.median(times) for times in zip(*cached, strict=True))
        print(f"| {kernel.stem} | {first[0]:.0f} | {ready:.2f} | {ptx:.2f} |")


if __name__ == "__main__":
    main()
