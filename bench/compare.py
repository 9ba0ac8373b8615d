"""Times the kernels on Heddle's `cpu` and on two OpenCL runtimes, and prints a Markdown table.

Each side is a process of its own. They take turns, and all but one are stopped at any moment, so
that threads which spin while they wait cost the others nothing.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SAMPLES_PER_TURN = 3
LAUNCH_WORKLOAD = "empty"  # measures overhead, and so stays out of the mean


@dataclass(frozen=True)
class Side:
    name: str
    program: Path
    environment: dict[str, str]


@dataclass
class Measurement:
    """Of one workload on one side. The fields but the last are those that worker.cpp writes."""

    device: str
    version: str
    threads: int
    title: str
    launch: str
    plan: str
    operations: float
    build_ms: float
    times_ms: list[float] = field(default_factory=list)


def make_sides(programs: Path, peers: Path, threads: int, scratch: str) -> list[Side]:
    """Heddle first. Each has the same number of threads, and no kernel cached on disk."""

    def peer(name: str, folder: str, **settings: str) -> Side:
        prefix = peers.resolve() / folder
        places = {
            "OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors"),
            "LD_LIBRARY_PATH": str(prefix / "lib"),
            "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
        return Side(name, programs / "bench_opencl", places | settings)

    count = str(threads)
    heddle = {"HEDDLE_THREADS": count, "HEDDLE_CACHE_DIR": scratch}
    return [
        Side("Heddle", programs / "bench_heddle", heddle),
        peer(
            "PoCL", "pocl", POCL_DEVICES="cpu", POCL_CPU_MAX_CU_COUNT=count, POCL_CACHE_DIR=scratch
        ),
        peer("Intel", "intel"),
    ]


class Worker:
    """A side's process, which runs only while it is asked for something."""

    def __init__(self, side: Side, process: "subprocess.Popen[str]") -> None:
        self.side = side
        self.process = process
        self.measurement = Measurement(**self.read_and_stop())

    def read_and_stop(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.side.name} failed, with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def take_turn(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        self.measurement.times_ms += self.read_and_stop()


@contextmanager
def started(side: Side, workload: str) -> Iterator[Worker]:
    with subprocess.Popen(
        [side.program, workload, "--serve", f"--samples={SAMPLES_PER_TURN}"],
        env=os.environ | side.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield Worker(side, process)
        finally:
            process.kill()


def measure(workload: str, sides: list[Side], rounds: int, threads: int) -> list[Measurement]:
    with ExitStack() as stack:
        workers = [stack.enter_context(started(side, workload)) for side in sides]
        for worker in workers:
            if (actual := worker.measurement.threads) != threads:
                sys.exit(f"{worker.side.name} has {actual} threads, not {threads}")
        for first in range(rounds):
            for offset in range(len(workers)):
                workers[(first + offset) % len(workers)].take_turn()
        return [worker.measurement for worker in workers]


def speed_up(times: list[float]) -> float:
    """Of the first side over the fastest of the others."""
    return min(times[1:]) / times[0]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def print_times(title: str, launch: str, times: list[float], plan: str = "") -> None:
    figures = [f"{time:.3g}" if time < 1000 else f"{time:.0f}" for time in times]
    print_row(title, launch, *figures, f"{speed_up(times):.2f}×", plan)


def medians(row: list[Measurement]) -> list[float]:
    return [statistics.median(measurement.times_ms) for measurement in row]


def print_table(sides: list[Side], results: dict[str, list[Measurement]]) -> None:
    headings = [f"{side.name}, ms" for side in sides]
    print_row("kernel", "size; block", *headings, "against the faster peer", "runs as")
    print("|---|---|" + "--:|" * (len(sides) + 1) + "---|")
    kernels = [row for name, row in results.items() if name != LAUNCH_WORKLOAD]
    for row in kernels:
        print_times(row[0].title, row[0].launch, medians(row), row[0].plan)
    if len(kernels) > 1:
        mean = statistics.geometric_mean(speed_up(medians(row)) for row in kernels)
        print_row("**geometric mean**", "", *[""] * len(sides), f"**{mean:.2f}×**", "")
    if launch := results.get(LAUNCH_WORKLOAD):
        print_times(launch[0].title, launch[0].launch, medians(launch))
    if kernels:
        builds = [statistics.median(row[i].build_ms for row in kernels) for i in range(len(sides))]
        print_times("building a kernel, after the first", f"median of {len(kernels)}", builds)


def print_conditions(sides: list[Side], row: list[Measurement], programs: Path) -> None:
    ptx = (programs / f"../bench/kernels/{LAUNCH_WORKLOAD}.ptx").read_text()
    nvcc = re.search(r"release [\d.]+, V([\d.]+)", ptx)
    versions = [f"{side.name} {its.version}" for side, its in zip(sides, row, strict=True)]
    print(
        f"\n{row[0].device}, {row[0].threads} threads on each side. {', '.join(versions)}; "
        f"PTX from nvcc {nvcc[1] if nvcc else 'of an unknown version'}. "
        f"Medians of {len(row[0].times_ms)} checked launches, each with its wait."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads; else all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each side")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    known = subprocess.check_output([options.programs / "bench_heddle", "--list"], text=True)
    if unknown := set(options.names) - set(known.split()):
        parser.error(f"no workload {', '.join(sorted(unknown))}; choose from {known.split()}")

    # Intel's runtime heeds only the affinity mask, so taskset is the way to use fewer cores.
    threads = len(os.sched_getaffinity(0))
    results = {}
    twins = options.programs / "../bench/kernels"
    for name in options.names or [n for n in known.split() if (twins / f"{n}.cl").exists()]:
        print(f"timing {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            sides = make_sides(options.programs, options.peers, threads, scratch)
            results[name] = measure(name, sides, options.rounds, threads)
    print_table(sides, results)
    print_conditions(sides, results[name], options.programs)


if __name__ == "__main__":
    main()
