"""Measures the speed of the check device, and its memory beyond that of the cpu device."""

import argparse
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIZES = {
    "sgemm_tiled": [64, 128, 256],
    "saxpy": [1 << 16, 1 << 18, 1 << 20],
    "tree_sum": [1 << 16, 1 << 18, 1 << 20],
    "transpose": [256, 512, 1024],
}


def measure(programs: Path, device: str, kernel: str, size: int) -> tuple[list[float], str]:
    """The figures of bench_check, and the hash of the result."""
    ptx = programs / f"../bench/kernels/{kernel}.ptx"
    command = [str(programs / "bench_check"), device, str(ptx), str(size)]
    *figures, result = subprocess.check_output(command, text=True).split()
    return [float(figure) for figure in figures], result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/release/bin")
    programs = parser.parse_args().programs

    print("\nOn check; median of 5:\n")
    print("| kernel | size | thread-instructions, millions | ms | millions a second ", end="")
    print("| touched, MiB | more than on cpu, MiB | times the touched |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for kernel, sizes in SIZES.items():
        for size in sizes:
            (ms, instructions, touched, peak), result = measure(programs, "check", kernel, size)
            (*_, plain_peak), expected = measure(programs, "cpu", kernel, size)
            if result != expected:
                raise SystemExit(f"{kernel} at {size} has another result on check than on cpu")
            extra = peak - plain_peak
            print(
                f"| {kernel} | {size} | {instructions / 1e6:.1f} | {ms:.1f} "
                f"| {instructions / ms / 1e3:.0f} | {touched / 2**20:.2f} "
                f"| {extra / 2**20:.1f} | {extra / touched:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
