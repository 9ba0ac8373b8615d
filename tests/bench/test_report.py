"""The scripts around the benchmark, on stand-ins whose times are known, and on short kernels."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
EIGHT = "saxpy gradient sgemm_naive sgemm_tiled tree_sum softmax mandelbrot transpose"
NAMES = f"{EIGHT} spmv monte_carlo empty hgemm_mma"

# Heddle is 4 times as fast as the faster peer, but on spmv, where PoCL is twice as fast as Heddle.
WORKER = f"""#!/bin/sh
[ "$1" != --list ] || exec echo {NAMES}
case $1,$POCL_DEVICES,$HEDDLE_THREADS in
  spmv,cpu,*) ms=1 ;; *,cpu,*) ms=20 ;; *,,) ms=8 ;;
  empty,*) ms=0.002 ;; monte_carlo,,1) ms=$ONE_THREAD ;; *) ms=2 ;;
esac
echo '{{"device": "A & B", "version": "1", "threads": '${{HEDDLE_THREADS:-$CORES}}',' \\
  '"title": "'$1'", "launch": "9³; 1",' \\
  '"block": [1, 1], "plan": "", "operations": 4e7, "build_ms": 1}}'
while read -r _; do echo "[$ms, $ms, 1000]"; done
"""
STARTER = """#!/bin/sh
case $1 in */spmv.ptx) ms=90 ;; *) ms=5 ;; esac
if [ -e "$HEDDLE_CACHE_DIR/seen" ]; then ms=1.5; fi
touch "$HEDDLE_CACHE_DIR/seen"
echo $ms 0 1048576 8
"""


def script(name: str, *arguments: str | Path, root: Path = ROOT) -> str:
    command = [sys.executable, "-B", root / "bench" / name, *arguments]
    return subprocess.check_output([str(word) for word in command], text=True, timeout=120)


def test_the_page_gets_each_verdict_and_the_chart(monkeypatch: pytest.MonkeyPatch) -> None:
    cores = len(os.sched_getaffinity(0))
    monkeypatch.delenv("HEDDLE_THREADS", raising=False)
    monkeypatch.setenv("CORES", str(cores))
    monkeypatch.setenv("ONE_THREAD", "3" if cores > 1 else "2")
    shutil.copytree(ROOT / "bench", "bench")
    for folder in ("bin", "docs"):
        Path(folder).mkdir()
    page = Path(shutil.copy(ROOT / "docs/performance.md", "docs"))
    prose = re.compile("<!-- measured.*?<!-- end -->", re.DOTALL)
    before = prose.split(page.read_text())
    for name, text in (("heddle", WORKER), ("opencl", WORKER), ("cached", STARTER)):
        Path(f"bin/bench_{name}").write_text(text)
        Path(f"bin/bench_{name}").chmod(0o755)
    for name in NAMES.split():
        lines = "\t.reg .b32 %r;\n\t// a; b\n\t@%p bra L;\nL:\n\tld.shared::cta.u32 %r, [s];\n"
        Path(f"bench/kernels/{name}.ptx").write_text(lines * (240 if name == "spmv" else 1))

    options = ("--programs=bin", "--peers=.", "--rounds=1", "--update-docs", "--no-growth")
    printed = script("compare.py", *options, root=Path.cwd())
    rows = [
        "eight: geometric mean over the faster peer | 4× | 2.5× | 3.5× | met, and the aim",
        f"| all 10 kernels: geometric mean | {(4**9 / 2) ** 0.1:.3g}× | 2× | 3× | met, and the aim",
        "| the worst kernel (spmv) | 0.5× | 0.9× | 1.2× | **missed** by 44% |",
        "480 instructions (spmv), LLVM loaded | 90 ms | 60 ms | 30 ms | **missed** by 50% |",
        "| the same from the cache | 1.5 ms | 2 ms |  | met |",
        "| empty | 2 µs | 3 µs | 1 µs | met |",
        "| a 9³ hgemm_mma | 20 GFLOP/s | 10 GFLOP/s | 50 GFLOP/s | met |",
    ]
    if cores > 1:
        rows.append("| two threads over one (monte_carlo) | 1.5× | 1.8× |  | **missed** by 17% |")
    for row in rows:
        assert row in printed
        assert row in page.read_text()
    assert prose.split(page.read_text()) == before
    labels = [text.text for text in ElementTree.parse("docs/kernels.svg").iterfind("{*}text")]
    assert labels[-2:] == ["spmv", "0.50×"]


def test_translated_kernels_are_judged_beside_their_twins_on_each_runtime(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.delenv("HEDDLE_THREADS", raising=False)
    monkeypatch.setenv("CORES", str(len(os.sched_getaffinity(0))))
    shutil.copytree(ROOT / "bench", "bench")
    for folder in ("bin", "docs"):
        Path(folder).mkdir()
    page = Path(shutil.copy(ROOT / "docs/performance.md", "docs"))
    # The twins take 20 ms on PoCL and 8 on Intel's runtime, but for spmv.
    on_opencl = 'case "$*" in *--device=opencl*) ms=16 ;; esac\nwhile read'
    for name, text in (("heddle", WORKER.replace("while read", on_opencl)), ("opencl", WORKER)):
        Path(f"bin/bench_{name}").write_text(text)
        Path(f"bin/bench_{name}").chmod(0o755)

    options = ("--programs=bin", "--peers=.", "--rounds=1", "--update-docs", "--all")
    printed = script("translated.py", *options, root=Path.cwd())
    for row in (
        "| saxpy | 16 | 20 | 1.25× | 16 | 8 | 0.50× |",
        "eight on PoCL: geometric mean against the twins | 1.25× | 0.8× |  | met |",
        "eight on Intel: geometric mean against the twins | 0.5× | 0.8× |  | **missed** by 38% |",
        f"of these 10 is {(1.25**9 / 16) ** 0.1:.3g}× on PoCL, and 0.5× on Intel.",
    ):
        assert row in printed
        assert row in page.read_text()


def test_generated_kernels_have_their_length_and_one_answer() -> None:
    script("compile_growth.py", "--sizes", "200", "--write", ".")
    # Small, so that nothing overflows.
    np.save("in.npy", np.random.default_rng(1).random(256 * 4096, np.float32) * np.float32(1e-9))
    np.save("out.npy", np.zeros(256 * 4096, np.float32))
    files = list(Path().glob("*_200.ptx"))
    assert len(files) == 5
    for file in files:
        assert 200 <= len(re.findall(r"^  [^.].*;", file.read_text(), re.MULTILINE)) <= 240
        for name, options in (("compiled", []), ("interpreted", ["--interpret"])):
            arguments = ["in:in.npy", f"inout:out.npy:{name}.npy", "u32:256"]
            launch = ["--device=cpu", "--grid=1", "--block=256", *options]
            subprocess.run(["heddle", "run", str(file), *launch, *arguments], check=True)
        assert np.load("compiled.npy").any()
        assert (np.load("compiled.npy") == np.load("interpreted.npy")).all()


def test_growth_has_a_figure_or_the_limit_for_each_size(programs: Path) -> None:
    command = ("compile_growth.py", "--kinds=loops", f"--programs={programs}", "--sizes")
    assert re.search(r"\| loops \| [\d.]+ ms, \d+ MiB \|", script(*command, "50"))
    assert "| loops | over 0.001 s |  |" in script(*command, "5000", "50000", "--seconds=0.001")
