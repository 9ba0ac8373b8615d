"""Commands that are stopped or killed lose nothing, and harm no other."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import heddle, refused

ENDLESS = """
__global__ void endless(int* out) {
  for (int i = 0; i < 10000; ++i) printf("running\\n");
  for (volatile int on = 1; on;) ++*out;
}"""


@pytest.mark.parametrize("device", ["cpu", "check"])
def test_the_timeout_stops_an_endless_kernel(device: str) -> None:
    Path("out.npy").write_text("old")
    Path("k.cu").write_text("__global__ void k(volatile int* x) { for (int i = 0;; ++i) *x = i; }")
    words = ["--device", device, "--timeout", "0.2", "out:out.npy:u32:4"]
    assert "time limit" in refused("run", "k.cu", *words, status=1)


@pytest.mark.parametrize("device", ["cpu", "check"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_an_endless_kernel(device: str, stop: signal.Signals) -> None:
    Path("endless.cu").write_text(ENDLESS)
    np.save("x", np.zeros(1, "i4"))
    before = Path("x.npy").read_bytes()
    with subprocess.Popen(
        ["heddle", "run", "endless.cu", "--device", device, "inout:x.npy:x.npy"],
        stdout=subprocess.PIPE,
        # A shell's background job ignores this signal, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout
            assert process.stdout.readline() == b"running\n"
            process.send_signal(stop)
            assert process.wait(timeout=30) == -stop
        finally:
            process.kill()
    assert sorted(os.listdir()) == ["endless.cu", "x.npy"]
    assert Path("x.npy").read_bytes() == before


def test_a_command_that_is_killed_while_it_saves_leaves_the_old_file() -> None:
    Path("first.npy").write_text("old")
    os.mkfifo("second.npy")
    Path("two.cu").write_text("__global__ void two(int* a, int* b) { *a = *b = 1; }")
    outputs = ["out:first.npy:i32:1", "out:second.npy:i32:1000000"]
    with (
        subprocess.Popen(["heddle", "run", "two.cu", "--device", "cpu", *outputs]) as process,
        Path("second.npy").open("rb") as pipe,  # opens once the first is written
    ):
        assert pipe.read(6) == b"\x93NUMPY"
        process.kill()
    assert Path("first.npy").read_text() == "old"


def test_sixteen_processes_share_a_cache_while_some_are_killed() -> None:
    Path("k.cu").write_text("__global__ void k(int* x) { x[threadIdx.x] = N * threadIdx.x; }")
    environment = os.environ | {"HEDDLE_CACHE_DIR": "cache", "HEDDLE_DEVICE": "cpu"}
    choices = random.Random(1)

    def start(number: int, factor: int) -> subprocess.Popen[bytes]:
        words = ["k.cu", f"-DN={factor}", "--block", "8", f"out:{number}.npy:i32:8"]
        return subprocess.Popen(["heddle", "run", *words], env=environment)

    killed = 0
    for turn in range(12 if os.environ.get("HEDDLE_TEST_FULL") == "1" else 2):
        factors = [4 * turn + number % 4 for number in range(16)]
        processes = [start(number, factor) for number, factor in enumerate(factors)]
        victims = choices.sample(range(16), 8)
        for number in victims:
            time.sleep(choices.uniform(0, 0.2))
            processes[number].kill()
        for number in victims:
            killed += processes[number].wait() == -signal.SIGKILL
            processes[number] = start(number, factors[number])
        for number, process in enumerate(processes):
            assert process.wait() == 0
            assert np.array_equal(np.load(f"{number}.npy"), factors[number] * np.arange(8))
    assert killed > 0
    heddle("cache", "clear", HEDDLE_CACHE_DIR="cache")
    assert [
        path for path in Path("cache").rglob("*") if path.is_file() and path.stat().st_size
    ] == []
