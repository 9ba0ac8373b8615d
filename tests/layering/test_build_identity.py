"""Cached code is keyed on a hash of the library's sources."""

import subprocess
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "cmake/build_identity.cmake"


def test_the_identity_follows_every_source_and_not_the_checkouts_place(tmp_path: Path) -> None:
    def identity(root: Path) -> str:
        output = tmp_path / "identity.cpp"
        subprocess.run(["cmake", f"-DROOT={root}", f"-DOUTPUT={output}", "-P", SCRIPT], check=True)
        return output.read_text()

    root = tmp_path / "one checkout"
    seen = []
    for name in ("src/backend/cpu/a.cpp", "src/b.hpp", "include/heddle/ptx/c.def"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        for text in ("1", "2"):
            (root / name).write_text(text)
            seen.append(identity(root))
    assert len(set(seen)) == 6
    assert identity(root.rename(tmp_path / "another")) == seen[-1]
