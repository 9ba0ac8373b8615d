"""Triton's kernels are right on GPUs, so they judge how cpu and check lay out matrices."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

VERSION = "3.6.0"

pytestmark = pytest.mark.skipif(
    not os.environ.get("HEDDLE_TEST_FULL"), reason="only the full suite installs Triton"
)

Array = NDArray[Any]

# Heddle's names for Triton's types.
RESULTS = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "i32": "i32"}


@dataclass(frozen=True)
class Kernel:
    ptx: str
    warps: int
    shared: int
    scratch: int
    devices: tuple[str, ...] = ("cpu", "cpu --interpret", "check")

    def run(self, grid: tuple[int, int], arguments: Sequence[str], blocks: int = 1) -> list[Array]:
        """Gives out.npy from each device."""
        Path("kernel.ptx").write_text(self.ptx)
        scratch = max(self.scratch * grid[0] * grid[1] * blocks, 1)
        command = ["heddle", "run", "kernel.ptx", "--timeout", "100"]
        command += ["--grid", f"{grid[0] * blocks},{grid[1]}", "--block", str(32 * self.warps)]
        command += [
            "--shared",
            str(self.shared),
            *arguments,
            f"out:scratch.npy:u8:{scratch}",
            "null",
        ]
        results = []
        for device in self.devices:
            done = subprocess.run(
                [*command, "--device", *device.split()], capture_output=True, text=True
            )
            assert done.returncode == 0, f"on {device}: {done.stderr}"
            results.append(np.load("out.npy"))
        return results


@dataclass(frozen=True)
class Triton:
    folder: Path

    def compile(
        self, kernel: str, target: int, types: list[str], constants: dict[str, int], **options: int
    ) -> Kernel:
        request = {"kernel": kernel, "target": target, "types": types}
        text = json.dumps(request | {"constants": constants, "options": options})
        places = {"PYTHONPATH": str(self.folder), "TRITON_CACHE_DIR": str(self.folder / "cache")}
        done = subprocess.run(
            [sys.executable, "-B", Path(__file__).with_name("triton_kernels.py"), text],
            env=os.environ | places,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Kernel(**json.loads(done.stdout))


@pytest.fixture(scope="session")
def triton(programs: Path) -> Triton:
    """Installed in the build folder, once."""
    folder = programs.parent / f"triton-{VERSION}-{sys.implementation.cache_tag}"
    if not (folder / "installed").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--upgrade"]
        subprocess.run([*install, "--target", folder, f"triton=={VERSION}"], check=True)
        (folder / "installed").touch()
    return Triton(folder)


def saved(name: str, values: Array, element: str) -> str:
    """As an argument. The type must hold the values exactly."""
    if element == "bf16":
        values = (values.astype("f4").view("u4") >> 16).astype("u2")
    elif element == "fp8e5":
        values = (values.astype("f2").view("u2") >> 8).astype("u1")
    else:
        values = values.astype({"fp16": "f2", "fp32": "f4", "fp64": "f8", "i8": "i1"}[element])
    np.save(name, np.ascontiguousarray(values))
    return f"in:{name}.npy"


def expect_exact_product(
    kernel: Kernel, constants: dict[str, int], element: str, result: str, blocks: int = 1
) -> None:
    """Of small whole numbers, at sizes that no tile divides."""
    m, n, k = 144, 176, 208
    random = np.random.default_rng(1)
    a, b = random.integers(-3, 4, (m, k)), random.integers(-3, 4, (k, n))
    arguments = [
        saved("a", a if constants.get("a_by_rows", True) else a.T, element),
        saved("b", b if constants["b_by_rows"] else b.T, element),
        f"out:out.npy:{RESULTS[result]}:{m}x{n}",
        *(f"i32:{size}" for size in (m, n, k)),
    ]
    grid = (-(-m // constants["tile_m"]), -(-n // constants["tile_n"]))
    for found in kernel.run(grid, arguments, blocks):
        np.testing.assert_array_equal(found, a @ b)


@pytest.mark.parametrize(
    ("target", "element", "result", "tile", "by_rows", "instruction"),
    [
        (80, "fp16", "fp32", (64, 64, 32), (True, True), "m16n8k16.row.col.f32.f16"),
        (80, "fp16", "fp16", (64, 32, 32), (False, False), "m16n8k16.row.col.f16.f16"),
        (80, "bf16", "fp32", (32, 64, 64), (True, False), "m16n8k16.row.col.f32.bf16"),
        (80, "fp32", "fp32", (32, 32, 16), (True, True), "m16n8k8.row.col.f32.tf32"),
        (80, "fp64", "fp64", (32, 32, 16), (True, False), "row.col.f64"),
        (80, "i8", "i32", (32, 64, 64), (True, False), "m16n8k32.row.col.satfinite.s32.s8"),
        (89, "fp8e5", "fp32", (32, 64, 64), (True, False), "m16n8k32.row.col.f32.e5m2"),
        (90, "fp16", "fp32", (64, 128, 64), (True, True), "m64n128k16.f32.f16"),
        (90, "fp16", "fp16", (128, 32, 32), (False, False), "m64n32k16.f16.f16"),
        (90, "bf16", "fp32", (64, 16, 16), (False, True), "m64n16k16.f32.bf16"),
        (90, "bf16", "fp32", (64, 32, 16), (True, True), "m64n32k16.f32.bf16"),
        (90, "fp32", "fp32", (64, 64, 32), (True, False), "m64n64k8.f32.tf32"),
        (90, "i8", "i32", (64, 64, 64), (True, False), "m64n64k32.s32.s8"),
        (90, "fp8e5", "fp32", (64, 64, 64), (True, False), "m64n64k32.f32.e5m2"),
    ],
)
def test_matmul(
    triton: Triton,
    target: int,
    element: str,
    result: str,
    tile: tuple[int, int, int],
    by_rows: tuple[bool, bool],
    instruction: str,
) -> None:
    names = ("tile_m", "tile_n", "tile_k", "a_by_rows", "b_by_rows")
    constants = dict(zip(names, tile + by_rows, strict=True))
    types = [f"*{element}", f"*{element}", f"*{result}", "i32", "i32", "i32"]
    kernel = triton.compile("matmul", target, types, constants, num_stages=3)
    assert instruction in kernel.ptx
    assert "cp.async" in kernel.ptx
    expect_exact_product(kernel, constants, element, result)


@pytest.mark.parametrize(
    ("element", "tile", "b_by_rows", "warps", "blocks", "instruction"),
    [
        ("fp16", (64, 64, 64), False, 4, 1, "stmatrix"),
        ("bf16", (128, 256, 64), True, 8, 1, "m64n256k16"),
        ("fp16", (64, 32, 32), True, 4, 1, "m64n32k16"),
        ("fp16", (64, 16, 16), False, 4, 1, "m64n16k16"),
        ("fp16", (128, 128, 64), False, 4, 1, "setmaxnreg"),
        ("fp16", (128, 128, 64), False, 4, 2, "%cluster_ctarank"),
    ],
)
def test_matmul_by_tensor_maps(
    triton: Triton,
    element: str,
    tile: tuple[int, int, int],
    b_by_rows: bool,
    warps: int,
    blocks: int,
    instruction: str,
) -> None:
    names = ("tile_m", "tile_n", "tile_k", "b_by_rows", "specialises")
    constants = dict(zip(names, (*tile, b_by_rows, instruction == "setmaxnreg"), strict=True))
    types = [f"*{element}", f"*{element}", "*fp16", "i32", "i32", "i32"]
    kernel = triton.compile(
        "matmul_by_tensor_maps", 90, types, constants, num_warps=warps, num_ctas=blocks
    )
    assert instruction in kernel.ptx
    assert "cp.async.bulk.tensor" in kernel.ptx
    expect_exact_product(kernel, constants, element, "fp16", blocks)


@pytest.mark.parametrize(
    ("name", "right", "wrong", "finding"),
    [
        ("matmul", r"cp.async.wait_group\s+[1-9]", "cp.async.wait_group 9", "race: .*'cp.async'"),
        ("matmul", r"wait_group.sync.aligned 0", "wait_group.sync.aligned 1", "race: .*register"),
        ("matmul_by_tensor_maps", r"@!complete bra[^;]*;", "", "race: .*'cp.async.bulk.tensor'"),
        ("matmul_by_tensor_maps", r"(expect_tx.*), 16384", r"\1, 16400", "deadlock: .*16 bytes"),
        ("matmul_by_tensor_maps", r"fence.proxy.async[^;]*;", "", "race: .*'fence.proxy.async'"),
    ],
)
def test_check_finds_a_planted_bug(
    triton: Triton, name: str, right: str, wrong: str, finding: str
) -> None:
    constants = {"tile_m": 64, "tile_n": 64, "tile_k": 64, "b_by_rows": False}
    constants |= {"a_by_rows": True} if name == "matmul" else {"specialises": False}
    kernel = triton.compile(name, 90, [*["*fp16"] * 3, "i32", "i32", "i32"], constants)
    ptx, changes = re.subn(right, wrong, kernel.ptx)
    assert changes > 0
    with pytest.raises(AssertionError, match=f"error: {finding}"):
        expect_exact_product(
            replace(kernel, ptx=ptx, devices=("check",)), constants, "fp16", "fp16"
        )


@pytest.mark.parametrize(
    ("target", "element", "by_maps", "instruction"),
    [
        (80, "fp16", False, "ldmatrix"),
        (90, "fp16", False, "wgmma.mma_async"),
        (90, "bf16", True, "cp.async.bulk.tensor"),
    ],
)
def test_attention(
    triton: Triton, target: int, element: str, by_maps: bool, instruction: str
) -> None:
    heads, length, depth, tile, scale = 2, 176, 64, 64, 0.125
    types = [*[f"*{element}"] * 3, "*fp32", "i32", "fp32"]
    constants = {"tile": tile, "depth": depth, "by_maps": by_maps}
    kernel = triton.compile("attention", target, types, constants, num_stages=2)
    assert instruction in kernel.ptx

    q, k, v = np.random.default_rng(2).integers(-32, 33, (3, heads, length, depth)) / 16
    scores = np.where(np.tri(length, dtype=bool), q @ k.transpose(0, 2, 1) * scale, -np.inf)
    shares = np.exp(scores - scores.max(2, keepdims=True))
    expected = shares / shares.sum(2, keepdims=True) @ v
    arguments = [saved("q", q, element), saved("k", k, element), saved("v", v, element)]
    arguments += [f"out:out.npy:f32:{heads}x{length}x{depth}", f"i32:{length}", f"f32:{scale}"]
    # Each share is rounded once to the type, and no value is over 2.
    error = 2 * 2.0 ** (-8 if element == "bf16" else -11) + 1e-5
    for found in kernel.run((-(-length // tile), heads), arguments):
        np.testing.assert_allclose(found, expected, rtol=0, atol=error, equal_nan=False)
