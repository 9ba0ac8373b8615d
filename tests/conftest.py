"""What the tests in Python share. CTest tells them where the programs are."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def programs() -> Path:
    return Path(os.environ.get("HEDDLE_PROGRAMS", ROOT / "build/release/bin")).resolve()


@pytest.fixture(scope="session")
def compiler() -> str:
    return os.environ.get("HEDDLE_CXX", "c++")


@pytest.fixture(scope="session")
def need() -> Callable[[str], str]:
    """Gives a program's path, or skips the test."""

    def find(name: str) -> str:
        program = shutil.which(name)
        if program is None:
            if os.environ.get("CI") == "true":
                pytest.fail(f"CI may not skip this test: {name} was not found")
            pytest.skip(f"{Path(name).name} was not found")
        return program

    return find


@pytest.fixture(scope="session")
def nvcc(
    need: Callable[[str], str], tmp_path_factory: pytest.TempPathFactory
) -> Callable[[str], str]:
    """Compiles CUDA C++ to PTX."""
    program = need(os.getenv("HEDDLE_NVCC", os.getenv("HEDDLE_FOUND_NVCC", "nvcc")))

    def compile_to_ptx(source: str) -> str:
        folder = tmp_path_factory.mktemp("nvcc")
        (folder / "kernel.cu").write_text(source)
        subprocess.run([program, "-ptx", "kernel.cu"], cwd=folder, check=True)
        return (folder / "kernel.ptx").read_text()

    return compile_to_ptx


@pytest.fixture(scope="session", autouse=True)
def _with_a_cache_of_their_own(programs: Path) -> None:
    os.environ["HEDDLE_CACHE_DIR"] = str(programs.parent / "test-cache")
    os.environ.pop("HEDDLE_CACHE_MIB", None)
    os.environ.setdefault("POCL_CACHE_DIR", str(programs.parent / "test-cache/pocl"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, programs: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
