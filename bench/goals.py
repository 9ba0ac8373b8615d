"""The targets for kernels on `cpu`, and how the measurements stand against them."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from compile_time import CompileTime
from sides import Measurement, speed_up
from tables import figure, table

THE_EIGHT = (
    *("saxpy", "gradient", "sgemm_naive", "sgemm_tiled"),
    *("tree_sum", "softmax", "mandelbrot", "transpose"),
)
TYPICAL_INSTRUCTIONS = 500


@dataclass(frozen=True)
class Goal:
    title: str
    value: float
    unit: str
    required: float
    aim: float | None = None

    def meets(self, target: float) -> bool:
        return self.value <= target if self.unit.endswith(("ms", "µs")) else self.value >= target

    def verdict(self) -> str:
        if not self.meets(self.required):
            return f"**missed** by {abs(self.value / self.required - 1):.0%}"
        return "met, and the aim too" if self.aim and self.meets(self.aim) else "met"

    def cells(self) -> list[str]:
        measured, required = figure(self.value) + self.unit, f"{self.required:g}{self.unit}"
        aim = f"{self.aim:g}{self.unit}" if self.aim else ""
        return [self.title, measured, required, aim, self.verdict()]


def speed_goals(kernels: Mapping[str, list[Measurement]], are_all: bool) -> Iterator[Goal]:
    """Those that the kernels which were timed can speak for."""
    ratios = {name: speed_up(row) for name, row in kernels.items()}
    if set(THE_EIGHT) <= set(ratios):
        mean = statistics.geometric_mean(ratios[name] for name in THE_EIGHT)
        yield Goal("the core eight: geometric mean over the faster peer", mean, "×", 2.5, 3.5)
    if are_all:
        mean = statistics.geometric_mean(ratios.values())
        yield Goal(f"all {len(ratios)} kernels: geometric mean", mean, "×", 2, 3)
        worst = min(kernels.values(), key=speed_up)
        yield Goal(f"the worst kernel ({worst[0].title})", speed_up(worst), "×", 0.9, 1.2)


def compile_goals(times: Sequence[CompileTime]) -> Iterator[Goal]:
    nearest = min(times, key=lambda time: abs(time.instructions - TYPICAL_INSTRUCTIONS))
    title = f"PTX to callable, {nearest.instructions} instructions ({nearest.title}), LLVM loaded"
    yield Goal(title, nearest.compiled_ms, " ms", 60, 30)
    yield Goal("the same from the cache", nearest.cached_ms, " ms", 2)


def launch_goal(launch: Measurement) -> Goal:
    return Goal(launch.title, launch.median_ms * 1e3, " µs", 3, 1)


def threads_goal(two: Measurement, one: Measurement) -> Goal:
    return Goal(f"two threads over one ({two.title})", one.median_ms / two.median_ms, "×", 1.8)


def matrix_goal(product: Measurement) -> Goal:
    rate = product.operations / product.median_ms / 1e6
    return Goal(f"a {product.launch.split(';')[0]} {product.title}", rate, " GFLOP/s", 10, 50)


def goal_table(goals: Sequence[Goal]) -> str:
    headings = ["measure", "measured", "target", "aim", ""]
    return table(headings, "lrrrl", (goal.cells() for goal in goals))
