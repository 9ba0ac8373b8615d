"""What the driver library's tests share."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLIENTS = Path(__file__).with_name("clients")

Result = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Entry:
    name: str
    suffix: str
    version: int
    is_supported: bool

    @property
    def symbol(self) -> str:
        return self.name + self.suffix

    @property
    def is_per_thread(self) -> bool:
        return self.suffix.endswith(("_ptsz", "_ptds"))


def entries() -> list[Entry]:
    table = (ROOT / "src/libcuda/entry_points.def").read_text()
    rows = re.findall(r"^HEDDLE_(ENTRY|REFUSED)\((\w+), (\w*), (\d+)", table, re.MULTILINE)
    return [
        Entry(name, suffix, int(number), kind == "ENTRY") for kind, name, suffix, number in rows
    ]


def driver_folder(programs: Path) -> Path:
    return programs.parent / "lib/heddle"


def toolkit_headers() -> Path:
    folder = Path(os.environ.get("HEDDLE_CUDA_INCLUDE_DIR", "/usr/local/cuda/include"))
    if not (folder / "cuda.h").exists():
        if os.environ.get("CI") == "true":
            pytest.fail("CI may not skip this test: cuda.h was not found")
        pytest.skip("cuda.h was not found")
    return folder.resolve()


def toolkit_library(name: str) -> Path:
    top = toolkit_headers().parent
    return min(
        path for folder in ("lib", "lib64", "lib/*") for path in top.glob(f"{folder}/{name}")
    )


def execute(*words: str | Path, status: int = 0, **environment: str) -> Result:
    """Runs `heddle exec`, which is on the path."""
    result = subprocess.run(
        ["heddle", "exec", *words],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result
