"""Programs that know nothing of Heddle."""

import subprocess
import sys
from pathlib import Path

import pytest
from driver_api import CLIENTS, driver_folder, execute, toolkit_headers, toolkit_library

KERNEL = CLIENTS / "saxpy.cu"


@pytest.fixture(autouse=True)
def _with_the_toolkits_libraries(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LD_LIBRARY_PATH", str(toolkit_library("libnvrtc.so.13").parent), ":")


def client(name: str, programs: Path) -> list[str | Path]:
    if name in ("bindings", "core"):
        return [sys.executable, CLIENTS / f"saxpy_{name}.py"]
    flags = ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"] if name == "c_per_thread" else []
    libraries = [f"-L{driver_folder(programs)}", "-lcuda", str(toolkit_library("libnvrtc.so.13"))]
    source = str(CLIENTS / "saxpy.c")
    subprocess.run(["cc", f"-I{toolkit_headers()}", *flags, source, *libraries], check=True)
    return ["./a.out"]


@pytest.mark.parametrize("device", ["cpu", "check"])
@pytest.mark.parametrize("name", ["c", "c_per_thread", "bindings", "core"])
def test_a_client_compiles_launches_and_checks(name: str, device: str, programs: Path) -> None:
    result = execute("--device", device, "--", *client(name, programs), KERNEL, "0")
    assert (result.stdout, result.stderr) == ("right\n", "")


@pytest.mark.parametrize("name", ["c", "bindings", "core"])
def test_a_write_out_of_bounds_is_reported_at_its_line(name: str, programs: Path) -> None:
    result = execute("--device", "check", "--", *client(name, programs), KERNEL, "1", status=1)
    assert result.stderr.startswith(f"{KERNEL}:3: error: out-of-bounds: writes 4 bytes")
    assert "if (i < n + OVERRUN)" in result.stderr
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in result.stdout + result.stderr


@pytest.mark.parametrize("library", ["libcudart.so.13", "libcudart_static.a"])
def test_a_program_on_the_cuda_runtime_is_told_so(library: str) -> None:
    parts = [CLIENTS / "with_runtime.c", toolkit_library(library)]
    subprocess.run(["cc", *parts, "-lstdc++", "-ldl", "-lpthread", "-lrt"], check=True)
    result = execute("--", "./a.out")
    assert result.stdout == "refused\n"
    (line,) = result.stderr.splitlines()
    assert "the CUDA runtime library (cudart), which is not supported" in line


def test_heddle_itself_runs_on_top_and_is_not_taken_for_a_gpu() -> None:
    words = ("--", "heddle", "demo", "templates")
    result = execute("--device", "check", *words, HEDDLE_DEVICE="cuda")
    assert "Heddle check (no GPU) (cuda:0)" in result.stdout
    assert result.stderr.count("nvcc -ptx -arch=compute_80") == 1  # for the cubins
