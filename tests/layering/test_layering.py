"""A folder includes only from the rows below its own; see docs/architecture.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# The lowest first.
ROWS = [
    ["base"],
    ["ptx"],
    ["backend", "dsl", "nvrtc"],
    ["backend/host"],
    ["backend/cuda", "backend/cpu", "backend/check", "backend/opencl"],
    ["runtime"],
    ["ops"],
    ["examples"],
    ["cli", "libcuda", "bench"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
PUBLIC_API_ONLY = {"ops", "examples", "bench"}

# A public header belongs to the folder that it is named for, else to this table, else to `runtime`.
OWNER_OF_HEADER = {
    "argument_type": "base",
    "cache_folder": "base",
    "check": "base",
    "cuda_program": "nvrtc",
    "device_info": "base",
    "dim3": "base",
    "element_type": "base",
    "error": "base",
    "exact_literal": "base",
    "explain": "base",
    "half": "base",
    "location": "base",
    "program": "base",
    "swizzle": "base",
    "tiles": "dsl",
    "heddle": "ops",
}

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.*?)[>"]', re.MULTILINE)


def sources(root: Path) -> list[Path]:
    folders = ["include", "src", "examples", "bench"]
    paths = (path for folder in folders for path in (root / folder).rglob("*"))
    return sorted(path for path in paths if path.suffix in (".cpp", ".hpp", ".def"))


def is_public(path: Path) -> bool:
    return path.parts[0] == "include"


def folder_of(path: Path) -> str:
    if is_public(path):
        name = Path(path.parts[2]).stem
        return name if name in ROW_OF else OWNER_OF_HEADER.get(path.stem, "runtime")
    if path.parts[0] != "src":
        return path.parts[0]
    return "/".join(path.parts[1:-1][: 2 if path.parts[1] == "backend" else 1])


def objection(source: Path, header: Path) -> str | None:
    own, other = folder_of(source), folder_of(header)
    if other not in ROW_OF:
        return f"{other} has no row"
    if is_public(source) and not is_public(header):
        return "a public header may include only public headers"
    if own == other:
        return None
    if own in PUBLIC_API_ONLY and not is_public(header):
        return f"{own} may use only the public API"
    return None if ROW_OF[other] < ROW_OF[own] else f"{other} is not below {own}"


def violations(root: Path) -> list[str]:
    found = []
    for path in sources(root):
        source = path.relative_to(root)
        if folder_of(source) not in ROW_OF:
            found.append(f"{source}: its folder has no row")
            continue
        for bracket, name in INCLUDE.findall(path.read_text()):
            places = [path.parent, root / "include", root / "src", root / "examples"]
            header = next((place / name for place in places if (place / name).is_file()), None)
            if header is not None:
                cause = objection(source, header.resolve().relative_to(root))
            elif bracket == '"':
                cause = "it is not one of the project's"
            elif is_public(source) and not re.fullmatch("[a-z_]+", name):
                cause = "a public header may include no other library than the standard one"
            else:
                cause = None
            if cause:
                found.append(f"{source} includes {name}: {cause}")
    return found


def test_every_include_goes_downwards() -> None:
    assert ROOT / "src/base/error.cpp" in sources(ROOT)
    assert violations(ROOT) == []


@pytest.mark.parametrize(
    ("source", "include", "cause"),
    [
        ("src/ptx/a.cpp", '"runtime/b.hpp"', "runtime is not below ptx"),
        ("src/ptx/a.cpp", '"../runtime/b.hpp"', "runtime is not below ptx"),
        ("src/ptx/a.cpp", "<heddle/stream.hpp>", "runtime is not below ptx"),
        ("src/backend/cuda/a.cpp", '"backend/cpu/b.hpp"', "backend/cpu is not below backend/cuda"),
        ("src/ops/gemm/a.cpp", '"runtime/b.hpp"', "only the public API"),
        ("include/heddle/a.hpp", '"runtime/b.hpp"', "only public headers"),
        ("include/heddle/a.hpp", "<fmt/core.h>", "no other library"),
        ("src/new/a.cpp", "<vector>", "has no row"),
    ],
)
def test_a_wrong_include_is_found(tmp_path: Path, source: str, include: str, cause: str) -> None:
    for name in (source, "src/runtime/b.hpp", "src/backend/cpu/b.hpp", "include/heddle/stream.hpp"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {include}\n" if name == source else "")
    (violation,) = violations(tmp_path.resolve())
    assert cause in violation
