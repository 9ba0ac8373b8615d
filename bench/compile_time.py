"""Times the way from each kernel's PTX to code that can be launched, compiled and cached."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tables import figure, table

PROGRAMS = Path(__file__).resolve().parents[1] / "build/release/bin"


@dataclass(frozen=True)
class Start:
    """What cached_start.cpp prints."""

    ready_ms: float
    ptx_ms: float
    peak_bytes: float
    gang_width: float


@dataclass(frozen=True)
class CompileTime:
    title: str
    instructions: int
    compiled_ms: float
    cached_ms: float


def start(
    programs: Path, file: Path, block: Sequence[int], cache: str, seconds: float | None = None
) -> Start:
    """Readies the kernel in a new process, in which LLVM is loaded."""
    command = [str(part) for part in (programs / "bench_cached", file, *block)]
    environment = os.environ | {"HEDDLE_CACHE_DIR": cache, "HEDDLE_CACHE_MIB": "256"}
    output = subprocess.check_output(command, env=environment, timeout=seconds)
    return Start(*(float(word) for word in output.split()))


def count_instructions(ptx: str) -> int:
    """Of PTX as nvcc writes it, in which no two start on one line."""
    return len(re.findall(r"^\s*[@a-z][^;:(]*;", re.sub(r"//.*|::", "", ptx), re.MULTILINE))


def measure(
    programs: Path, name: str, title: str, block: Sequence[int], rounds: int
) -> CompileTime:
    file = programs / f"../bench/kernels/{name}.ptx"
    compiled, cached = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            compiled.append(start(programs, file, block, cache).ready_ms)
            cached.append(start(programs, file, block, cache).ready_ms)
    instructions = count_instructions(file.read_text())
    return CompileTime(title, instructions, statistics.median(compiled), statistics.median(cached))


def compile_table(times: Sequence[CompileTime]) -> str:
    rows = [
        (time.title, str(time.instructions), figure(time.compiled_ms), f"{time.cached_ms:.2f}")
        for time in sorted(times, key=lambda time: time.instructions)
    ]
    return table(["kernel", "PTX instructions", "compiled, ms", "from the cache, ms"], "lrrr", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads; else all")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each median")
    parser.add_argument("--programs", type=Path, default=PROGRAMS)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    command = [options.programs / "bench_heddle", "--blocks", *options.names]
    workloads = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    print(compile_table([measure(options.programs, rounds=options.rounds, **w) for w in workloads]))


if __name__ == "__main__":
    main()
