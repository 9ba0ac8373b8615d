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
    "stencil": ("in[i + width]", "in[i]"),
    "convolution": ("height - 1)", "height - 2)"),
    "nbody": ("start + t < n", "start + t < n - 1"),
    "black_scholes": ("0.2316419f", "0.2316f"),
    "histogram": ("i < n", "i < n - 1"),
    "block_scan": ("step > 0", "step > 1"),
    "bitonic_sort": ("size <= BLOCK", "size < BLOCK"),
    "shuffle_sum": ("offset > 0", "offset > 1"),
    "layer_norm": ("/ columns + epsilon", "/ (columns - 1) + epsilon"),
    "spmv": ("starts[row + 1]", "starts[row + 1] - (row == 7)"),
    "grid_stride": ("i < n", "i < n - 1"),
    "sgemm_registers": ("depth < DEPTH", "depth < DEPTH - 1"),
    "particles": ("p.vz = -p.vz;", ""),
    "greyscale": ("luma + 0.5f", "luma + 0.49f"),
    "kmeans": ("cluster < clusters", "cluster < clusters - 1"),
    "monte_carlo": ("< 1.0f", "< 1.00001f"),
}


def expect_refusal(name: str, ptx: str) -> None:
    Path(f"{name}.ptx").write_text(ptx)
    command = ["bench_heddle", name, "--samples=1", "--kernels=."]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"{name} is wrong: element " in result.stderr


@pytest.mark.parametrize("name", list(SLIPS)[: None if os.getenv("HEDDLE_TEST_FULL") == "1" else 2])
def test_a_kernel_passes_and_its_slip_does_not(name: str, nvcc: Callable[[str], str]) -> None:
    subprocess.run(["bench_heddle", name, "--samples=1"], check=True)

    wrong = (KERNELS / f"{name}.cu").read_text().replace(*SLIPS[name])
    ptx = nvcc(wrong + (KERNELS / "empty.cu").read_text())
    Path("empty.ptx").write_text(ptx)
    expect_refusal(name, ptx)


def test_the_tensor_core_product_passes_and_its_slip_does_not(
    programs: Path, nvcc: Callable[[str], str]
) -> None:
    subprocess.run(["bench_heddle", "hgemm_mma", "--samples=1"], check=True)
    Path("empty.ptx").write_text(nvcc((KERNELS / "empty.cu").read_text()))
    ptx = (programs / "../bench/kernels/hgemm_mma.ptx").read_text()
    expect_refusal("hgemm_mma", ptx.replace(".trans", "", 1))


def test_every_kernel_has_a_row_a_slip_and_a_twin() -> None:
    names = set(subprocess.check_output(["bench_heddle", "--list"], text=True).split())
    assert {file.stem for file in KERNELS.glob("*.cu")} == names
    assert {file.stem for file in KERNELS.glob("*.cl")} == names - {"hgemm_mma"}
    assert set(SLIPS) == names - {"hgemm_mma", "empty"}
