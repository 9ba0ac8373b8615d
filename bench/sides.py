"""Runs a workload on Heddle and on two OpenCL runtimes.

Each side is a process of its own. They take turns, and all but one are stopped at any moment, so
that threads which spin while they wait cost the others nothing.
"""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

RUNTIMES = ("PoCL", "Intel")
SAMPLES_PER_TURN = 3


@dataclass(frozen=True)
class Side:
    name: str
    program: Path
    threads: int
    environment: dict[str, str]
    options: tuple[str, ...] = ()


@dataclass
class Measurement:
    """Of one workload on one side. worker.cpp writes the fields that have no default."""

    device: str
    version: str
    threads: int
    title: str
    launch: str
    block: list[int]
    plan: str
    operations: float
    build_ms: float
    llvm: str = ""
    times_ms: list[float] = field(default_factory=list)

    @property
    def median_ms(self) -> float:
        return statistics.median(self.times_ms)


def speed_up(row: list[Measurement]) -> float:
    """Of the first side over the fastest of the others."""
    return min(peer.median_ms for peer in row[1:]) / row[0].median_ms


def heddle_side(programs: Path, threads: int, scratch: str) -> Side:
    settings = {"HEDDLE_THREADS": str(threads), "HEDDLE_CACHE_DIR": scratch}
    return Side("Heddle", programs / "bench_heddle", threads, settings)


def peer_side(runtime: str, programs: Path, peers: Path, threads: int, scratch: str) -> Side:
    """The kernels in OpenCL C, on one of `RUNTIMES`."""
    prefix = peers.resolve() / runtime.lower()
    settings = {
        "OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors"),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    if runtime == "PoCL":
        settings |= {
            "POCL_DEVICES": "cpu",
            "POCL_CPU_MAX_CU_COUNT": str(threads),
            "POCL_CACHE_DIR": scratch,
        }
    return Side(runtime, programs / "bench_opencl", threads, settings)


def translated_side(peer: Side, scratch: str) -> Side:
    """Heddle's `opencl` device, on the runtime of that peer."""
    settings = peer.environment | {"HEDDLE_CACHE_DIR": scratch}
    program = peer.program.with_name("bench_heddle")
    return Side(f"Heddle on {peer.name}", program, peer.threads, settings, ("--device=opencl",))


def make_sides(programs: Path, peers: Path, threads: int, scratch: str) -> list[Side]:
    """Heddle first. Each has the same number of threads, and no kernel cached on disk."""
    others = (peer_side(runtime, programs, peers, threads, scratch) for runtime in RUNTIMES)
    return [heddle_side(programs, threads, scratch), *others]


class Worker:
    """A side's process, which runs only while it is asked for something."""

    def __init__(self, side: Side, process: "subprocess.Popen[str]") -> None:
        self.side = side
        self.process = process
        self.measurement = Measurement(**self.read_and_stop())
        if (actual := self.measurement.threads) != side.threads:
            sys.exit(f"{side.name} has {actual} threads, not {side.threads}")
        libraries = Path(f"/proc/{process.pid}/maps").read_text()
        if llvm := re.search(r"/libLLVM(?:-|\.so\.)(\d+)", libraries):
            self.measurement.llvm = llvm[1]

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
        [side.program, workload, "--serve", f"--samples={SAMPLES_PER_TURN}", *side.options],
        env=os.environ | side.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield Worker(side, process)
        finally:
            process.kill()


def measure(workload: str, sides: list[Side], rounds: int) -> list[Measurement]:
    with ExitStack() as stack:
        workers = [stack.enter_context(started(side, workload)) for side in sides]
        for first in range(rounds):
            for offset in range(len(workers)):
                workers[(first + offset) % len(workers)].take_turn()
        return [worker.measurement for worker in workers]
