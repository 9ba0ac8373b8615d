"""Choosing the opencl device, broken installations, and the cache of its programs."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import KERNELS, Result, heddle

NO_CUDA = {"HEDDLE_CUDA_DRIVER": "/nonexistent"}

Fake = Callable[[str], dict[str, str]]


@pytest.fixture
def fake(programs: Path) -> Fake:
    """Gives the environment in which the loader tells a lie."""
    loader = programs / "libfake_opencl.so"
    if not loader.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("OpenCL was not found")
    return lambda lie: NO_CUDA | {"HEDDLE_OPENCL": str(loader), "FAKE_OPENCL": lie}


def increment(device: str, environment: dict[str, str], status: int = 0) -> Result:
    np.save("n.npy", np.array([41], np.uint32))
    launch = ("--kernel=increment", "--grid=1", "--block=1", "inout:n.npy:next.npy")
    result = heddle("run", KERNELS, "--device", device, *launch, status=status, **environment)
    assert status != 0 or np.load("next.npy").tolist() == [42]
    return result


@pytest.mark.parametrize(
    ("lie", "best", "is_gpu"),
    [("discrete", "opencl:0", True), ("integrated", "cpu", True), ("processor", "cpu", False)],
)
def test_auto_takes_only_a_discrete_gpu(fake: Fake, lie: str, best: str, is_gpu: bool) -> None:
    devices = json.loads(heddle("devices", "--json", status=0, **fake(lie)).stdout)["devices"]
    assert devices[0]["id"] == best
    (own,) = (device for device in devices if device["id"] == "opencl:0")
    assert own["is_gpu"] == is_gpu
    assert not own["features"]["tensor_cores"]
    increment("auto", fake(lie) | {"HEDDLE_DUMP_DIR": "dump"})
    assert any(Path("dump").glob("increment.*.cl")) == (best == "opencl:0")


@pytest.mark.parametrize(
    ("lie", "cause"),
    [("crashes", "crashes"), ("fails", "CL_OUT_OF_HOST_MEMORY"), ("no_compiler", "no compiler")],
)
def test_a_broken_installation_leaves_the_other_devices(fake: Fake, lie: str, cause: str) -> None:
    listing = heddle("devices", status=0, **fake(lie)).stdout
    assert cause in listing
    assert "opencl:0" not in listing
    increment("auto", fake(lie))


@pytest.mark.parametrize("variable", ["HEDDLE_OPENCL", "OCL_ICD_VENDORS"])
def test_without_opencl_nothing_runs_elsewhere_in_its_name(variable: str) -> None:
    assert "OpenCL" in increment("opencl", {variable: "/nonexistent"}, status=3).stderr
    assert not Path("next.npy").exists()
    increment("auto", {variable: "/nonexistent"})


def test_a_program_that_comes_back_is_taken_from_the_cache(fake: Fake) -> None:
    cache = {"HEDDLE_CACHE_DIR": str(Path("cache").resolve())}
    refusal = increment("opencl", cache | fake("misreads_source"), status=2).stderr
    assert "refused kernel 'increment'" in refusal
    assert "nonsense" in refusal
    for _ in range(2):
        increment("opencl", cache | fake("processor"))
    increment("opencl", cache | fake("misreads_source"))

    for entry in Path("cache").rglob("*"):
        if entry.is_file():
            entry.write_bytes(entry.read_bytes()[:-9])
    increment("opencl", cache | fake("processor"))


@pytest.mark.parametrize("scenario", ["gradient", "matmul"])
def test_the_demo_runs(fake: Fake, scenario: str) -> None:
    result = heddle("demo", scenario, "--device=opencl", status=0, **fake("processor"))
    assert "opencl:0" in result.stdout
