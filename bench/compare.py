"""Times kernels on Heddle's `cpu` beside two OpenCL runtimes, and prints Markdown tables.

Without a name it times all of them, and then compiling, and judges each target.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import compile_growth
import compile_time
import goals
from chart import chart
from generated_kernels import KINDS
from sides import Measurement, heddle_side, make_sides, measure, speed_up
from tables import PAGE, figure, table, update_page

SIDES = ["Heddle", "PoCL", "Intel"]
LAUNCH_WORKLOAD = "empty"  # measures overhead, and so stays out of the means
MATRIX_WORKLOAD = "hgemm_mma"  # has no twin
COMPUTE_WORKLOAD = "monte_carlo"

Results = dict[str, list[Measurement]]


def time_workload(name: str, options: argparse.Namespace) -> list[Measurement]:
    # Intel's runtime heeds only the affinity mask, so taskset is the way to use fewer cores.
    threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        sides = make_sides(options.programs, options.peers, threads, scratch)
        row = measure(name, sides[:1] if name == MATRIX_WORKLOAD else sides, options.rounds)
    print(f"{name}: {', '.join(figure(side.median_ms) for side in row)} ms", file=sys.stderr)
    return row


def time_two_threads(options: argparse.Namespace) -> goals.Goal:
    with tempfile.TemporaryDirectory() as scratch:
        sides = [heddle_side(options.programs, threads, scratch) for threads in (2, 1)]
        return goals.threads_goal(*measure(COMPUTE_WORKLOAD, sides, options.rounds))


def kernels_of(results: Results) -> Results:
    """Those that count for the means."""
    others = (LAUNCH_WORKLOAD, MATRIX_WORKLOAD)
    return {name: row for name, row in results.items() if name not in others}


def kernel_table(results: Results) -> str:
    def cells(title: str, launch: str, times: list[float], plan: str = "") -> list[str]:
        figures = [figure(time) for time in times] + [""] * (len(SIDES) - len(times))
        ratio = f"{min(times[1:]) / times[0]:.2f}×" if times[1:] else ""
        return [title, launch, *figures, ratio, plan]

    rows = [
        cells(row[0].title, row[0].launch, [side.median_ms for side in row], row[0].plan)
        for row in results.values()
    ]
    if kernels := kernels_of(results).values():
        builds = [statistics.median(row[i].build_ms for row in kernels) for i in range(len(SIDES))]
        rows.append(cells("building a kernel", f"median of {len(kernels)}", builds))
    headings = ["kernel", "size; block", *(f"{side}, ms" for side in SIDES)]
    return table([*headings, "against the faster peer", "runs as"], "llrrrrl", rows)


def conditions(row: list[Measurement], programs: Path) -> str:
    ptx = (programs / f"../bench/kernels/{LAUNCH_WORKLOAD}.ptx").read_text()
    nvcc = re.search(r"release [\d.]+, V([\d.]+)", ptx)
    versions = [f"{side} {its.version}" for side, its in zip(SIDES, row, strict=False)]
    return (
        f"{row[0].device}, {row[0].threads} threads on each side.\n"
        f"{', '.join(versions)}; LLVM {row[0].llvm or 'of an unknown version'}; "
        f"PTX from nvcc {nvcc[1] if nvcc else 'of an unknown version'}.\n"
        f"Medians of {len(row[0].times_ms)} checked launches, each with its wait."
    )


def report(results: Results, options: argparse.Namespace) -> dict[str, str]:
    """The parts of the page, by name. Those that need every workload are there if all were run."""
    programs, are_all = options.programs, not options.names
    parts = {"kernels": kernel_table(results)}
    judged = list(goals.speed_goals(kernels_of(results), are_all))
    if are_all:
        times = [
            compile_time.measure(programs, name, row[0].title, row[0].block, min(options.rounds, 5))
            for name, row in results.items()
        ]
        parts["compiling"] = compile_time.compile_table(times)
        judged += goals.compile_goals(times)
    if LAUNCH_WORKLOAD in results:
        judged.append(goals.launch_goal(results[LAUNCH_WORKLOAD][0]))
    if COMPUTE_WORKLOAD in results and len(os.sched_getaffinity(0)) > 1:
        judged.append(time_two_threads(options))
    if MATRIX_WORKLOAD in results:
        judged.append(goals.matrix_goal(results[MATRIX_WORKLOAD][0]))
    if are_all and not options.no_growth:
        sizes, seconds = compile_growth.SIZES, compile_growth.SECONDS
        parts["growth"] = compile_growth.growth_table(programs, list(KINDS), sizes, seconds)
    if judged:
        parts["targets"] = goals.goal_table(judged)
    return parts | {"conditions": conditions(max(results.values(), key=len), programs)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="workloads; else all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each side")
    parser.add_argument("--no-growth", action="store_true", help="do not compile the long kernels")
    parser.add_argument(
        "--update-docs", action="store_true", help=f"put the figures in {PAGE.name}"
    )
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.update_docs and options.names:
        parser.error("--update-docs needs all the workloads")
    known = subprocess.check_output([options.programs / "bench_heddle", "--list"], text=True)
    if unknown := set(options.names) - set(known.split()):
        parser.error(f"no workload {', '.join(sorted(unknown))}; choose from {known.split()}")

    results = {name: time_workload(name, options) for name in options.names or known.split()}
    parts = report(results, options)
    print("\n\n".join(parts.values()))
    if options.update_docs:
        update_page(parts)
        ratios = {row[0].title: speed_up(row) for row in kernels_of(results).values()}
        caption = parts["conditions"].splitlines()[0]
        PAGE.with_name("kernels.svg").write_text(chart(ratios, caption))


if __name__ == "__main__":
    main()
