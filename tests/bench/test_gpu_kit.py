"""Which devices the GPU kit's script takes, and what it runs there. Its programs are stand-ins."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/gpu_kit_run.sh"

STAND_IN = """#!/bin/sh
[ "$1" != devices ] || exec cat devices.json
echo "${0##*/} $*" >>calls
case "$*" in *opencl_2*) exit 1 ;; esac
"""
CUDA = {"id": "cuda:0", "name": "A card", "is_gpu": True}
OWN_DRIVER = {"id": "cuda:0", "name": "Heddle (no GPU)", "is_gpu": True}
CPU = {"id": "cpu", "name": 'A {"id":"opencl:9","is_gpu":true}', "is_gpu": False}
POCL = {"id": "opencl:0", "name": "PoCL", "is_gpu": False}
OTHER = {"id": "opencl:1", "name": "Another card", "is_gpu": True}
FAULTY = {"id": "opencl:2", "name": "A faulty card", "is_gpu": True}


@pytest.mark.parametrize(
    ("devices", "arguments", "status", "tested"),
    [
        ([CUDA, OTHER, CPU, POCL], [], 0, ["cuda:0", "opencl:1"]),
        ([OWN_DRIVER, CPU, POCL, OTHER], [], 0, ["opencl:1"]),
        ([FAULTY, OTHER], [], 1, ["opencl:2", "opencl:1"]),
        ([CUDA, CPU, POCL, OTHER], ["opencl"], 0, ["opencl:0"]),
        ([CUDA, CPU], ["cpu"], 0, ["cpu"]),
        ([CPU, POCL], [], 3, []),
        ([OWN_DRIVER, OTHER], ["cuda"], 3, []),
    ],
)
def test_each_gpu_is_tested_and_the_first_is_timed(
    devices: list[dict[str, object]], arguments: list[str], status: int, tested: list[str]
) -> None:
    Path("bin").mkdir()
    for name in ("heddle", "bench_heddle", "bench_gpu", "test_ops"):
        Path("bin", name).write_text(STAND_IN)
        Path("bin", name).chmod(0o755)
    Path("version").write_text("1")
    Path("calls").touch()
    Path("devices.json").write_text(json.dumps({"devices": devices}, separators=(",", ":")))
    shutil.copy(SCRIPT, "run")

    result = subprocess.run(["bash", "run", *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stdout + result.stderr
    calls = Path("calls").read_text().splitlines()

    def calls_of(start: str) -> list[str]:
        return [call.removeprefix(start) for call in calls if call.startswith(start)]

    assert calls_of("heddle demo --device ") == tested
    assert calls_of("bench_heddle --device ") == tested[:1]
    filters = calls_of("test_ops --gtest_brief=1 --gtest_filter=*/")
    assert [each.split("-")[0].replace("_", ":") for each in filters] == tested
    assert ("- test_ops on opencl:2 (status 1)" in result.stdout) == (status == 1)
