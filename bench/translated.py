"""Times kernels on the `opencl` device, translated from PTX, beside their twins in OpenCL C.

Each pair runs on the same runtime: PoCL, then Intel's. Without a name it times the core eight.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from compare import LAUNCH_WORKLOAD, MATRIX_WORKLOAD
from goals import THE_EIGHT, Goal, goal_table
from sides import RUNTIMES, Measurement, measure, peer_side, translated_side
from tables import PAGE, figure, table, update_page

TARGET = 0.8


class Pair(NamedTuple):
    translated: Measurement
    twin: Measurement

    @property
    def speed(self) -> float:
        return self.twin.median_ms / self.translated.median_ms


Results = dict[str, dict[str, Pair]]  # by workload, and then by runtime


def time_pair(name: str, runtime: str, options: argparse.Namespace) -> Pair:
    threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        twin = peer_side(runtime, options.programs, options.peers, threads, scratch)
        pair = Pair(*measure(name, [translated_side(twin, scratch), twin], options.rounds))
    times = ", ".join(figure(side.median_ms) for side in pair)
    print(f"{name} on {runtime}: {times} ms", file=sys.stderr)
    return pair


def cells(title: str, times: list[tuple[float, float]]) -> list[str]:
    columns = ([figure(ours), figure(twin), f"{twin / ours:.2f}×"] for ours, twin in times)
    return [title, *(cell for column in columns for cell in column)]


def kernel_table(results: Results, runtimes: list[str]) -> str:
    rows = [
        cells(
            pairs[runtimes[0]].twin.title,
            [(pair.translated.median_ms, pair.twin.median_ms) for pair in pairs.values()],
        )
        for pairs in results.values()
    ]

    def build_ms(runtime: str, side: int) -> float:
        return statistics.median(pairs[runtime][side].build_ms for pairs in results.values())

    rows.append(
        cells("building, median", [(build_ms(each, 0), build_ms(each, 1)) for each in runtimes])
    )
    headings = ["kernel"]
    for runtime in runtimes:
        headings += [f"translated, on {runtime}, ms", "twin, ms", "speed"]
    return table(headings, "l" + "rrr" * len(runtimes), rows)


def mean_speed(results: Results, names: list[str], runtime: str) -> float:
    return statistics.geometric_mean(results[name][runtime].speed for name in names)


def report(results: Results, runtimes: list[str]) -> str:
    parts = [kernel_table(results, runtimes)]
    if set(THE_EIGHT) <= set(results):
        goals = [
            Goal(
                f"the core eight on {runtime}: geometric mean against the twins",
                mean_speed(results, list(THE_EIGHT), runtime),
                "×",
                TARGET,
            )
            for runtime in runtimes
        ]
        parts.append(goal_table(goals))
    kernels = [name for name in results if name != LAUNCH_WORKLOAD]
    if kernels and set(kernels) != set(THE_EIGHT):
        means = (f"{figure(mean_speed(results, kernels, each))}× on {each}" for each in runtimes)
        parts.append(f"The geometric mean of these {len(kernels)} is {', and '.join(means)}.")
    pairs = next(iter(results.values()))
    twin = pairs[runtimes[0]].twin
    versions = ", ".join(f"{runtime} {pair.twin.version}" for runtime, pair in pairs.items())
    parts.append(
        f"{twin.device}, {twin.threads} threads on each side. {versions}.\n"
        f"Medians of {len(twin.times_ms)} checked launches, each with its wait."
    )
    return "\n\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench opencl", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads; else the core eight")
    parser.add_argument("--all", action="store_true", help="every workload that has a twin")
    parser.add_argument("--runtime", choices=RUNTIMES, help="only this one")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each side")
    parser.add_argument(
        "--update-docs", action="store_true", help=f"put the figures in {PAGE.name}"
    )
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.all and options.names:
        parser.error("give names or --all, not both")
    if options.update_docs and (options.names or options.runtime):
        parser.error("--update-docs needs the core eight or --all, on both runtimes")
    listed = subprocess.check_output([options.programs / "bench_heddle", "--list"], text=True)
    known = [name for name in listed.split() if name != MATRIX_WORKLOAD]
    if unknown := set(options.names) - set(known):
        parser.error(f"no workload {', '.join(sorted(unknown))} with a twin; choose from {known}")

    runtimes = [options.runtime] if options.runtime else list(RUNTIMES)
    results = {
        name: {runtime: time_pair(name, runtime, options) for runtime in runtimes}
        for name in options.names or (known if options.all else THE_EIGHT)
    }
    text = report(results, runtimes)
    print(text)
    if options.update_docs:
        update_page({"opencl": text})


if __name__ == "__main__":
    main()
