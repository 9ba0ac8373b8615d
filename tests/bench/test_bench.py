"""The benchmark accepts its kernels, and would not time a wrong one."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

KERNELS = Path(__file__).resolve().parents[2] / "bench/kernels"

# A small slip in each kernel. The first two are quick enough for every run.
SLIPS = {
    "tree_sum": ("step > 0", "step > 1"),
    "mandelbrot": ("<= 4.0f", "<= 4.01f"),
    "saxpy": ("i < n", "i < n - 1"),
    "gradient": ("x < width &&", "x + y > 0 && x < width &&"),
    "sgemm_naive": ("i < k", "i < k - 1"),
    "sgemm_tiled": ("start + x < k", "start + x < k - 1"),
    "softmax": ("sum += power", "sum += i > 0 ? power : 0"),
    "transpose": ("y + j < width", "y + j < width - 1"),
}


@pytest.mark.parametrize("name", list(SLIPS)[: None if os.getenv("HEDDLE_TEST_FULL") == "1" else 2])
def test_a_kernel_passes_and_its_slip_does_not(name: str, nvcc: Callable[[str], str]) -> None:
    command = ["bench_heddle", name, "--samples=1"]
    subprocess.run(command, check=True)

    wrong = (KERNELS / f"{name}.cu").read_text().replace(*SLIPS[name])
    ptx = nvcc(wrong + (KERNELS / "empty.cu").read_text())
    Path("empty.ptx").write_text(ptx)
    Path(f"{name}.ptx").write_text(ptx)
    result = subprocess.run([*command, "--kernels=."], capture_output=True, text=True)
    assert result.returncode == 1
    assert f"{name} is wrong: element " in result.stderr
