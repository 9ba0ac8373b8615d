"""Measures how compile time and memory grow with the length of kernels of several kinds."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from compile_time import PROGRAMS, start
from generated_kernels import BLOCK, KINDS, generate
from tables import PAGE, figure, table, update_page

SIZES = [500, 5_000, 15_000, 50_000]
SECONDS = 60.0


def measure_kind(programs: Path, kind: str, sizes: Sequence[int], seconds: float) -> list[str]:
    """A cell for each size, and one for the time of an instruction in the last over the second."""
    cells, rates = [], []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "generated.ptx"
            file.write_text(generate(kind, size))
            try:
                result = start(programs, file, [BLOCK, 1], folder, seconds)
            except subprocess.TimeoutExpired:
                cells.append(f"over {seconds:g} s")
                return cells + [""] * (len(sizes) + 1 - len(cells))
        path = "" if result.gang_width else ", interpreted"
        cells.append(f"{figure(result.ready_ms)} ms, {result.peak_bytes / 2**20:.0f} MiB{path}")
        print(f"{kind}, {size}: {cells[-1]}", file=sys.stderr)
        if result.gang_width:
            rates.append(result.ready_ms / size)
    return [*cells, f"{rates[-1] / rates[1]:.1f}×" if len(rates) == len(sizes) > 2 else ""]


def growth_table(programs: Path, kinds: Sequence[str], sizes: Sequence[int], seconds: float) -> str:
    last = f"time for each, {sizes[-1]:,} over {sizes[1]:,}" if len(sizes) > 2 else ""
    headings = ["instructions", *(f"{size:,}" for size in sizes), last]
    rows = [[kind, *measure_kind(programs, kind, sizes, seconds)] for kind in kinds]
    return table(headings, "l" + "r" * (len(sizes) + 1), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="in instructions")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="the limit for each kernel")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the kernels there")
    parser.add_argument("--update-docs", action="store_true", help=f"put the table in {PAGE.name}")
    parser.add_argument("--programs", type=Path, default=PROGRAMS)
    options = parser.parse_args()
    if min(options.sizes) < 1 or options.seconds <= 0:
        parser.error("--sizes and --seconds must be positive")
    if options.write is None:
        text = growth_table(options.programs, options.kinds, sorted(options.sizes), options.seconds)
        print(text)
        if options.update_docs:
            update_page({"growth": text})
        return
    options.write.mkdir(parents=True, exist_ok=True)
    for kind in options.kinds:
        for size in options.sizes:
            (options.write / f"{kind}_{size}.ptx").write_text(generate(kind, size))


if __name__ == "__main__":
    main()
