"""Runs clang-tidy on each file of a build that has not yet passed in its present state.

usage: run_clang_tidy.py BUILD_FOLDER CACHE_FOLDER

A state is the contents of a file and of all that it includes, its compile command, and
clang-tidy's version and settings. The checkout's path is no part of it.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Version 22 passes over system headers, which makes it three times as fast as 19.
# The commands may be for g++, which has warnings that clang does not know.
CLANG_TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]
KEEP_SECONDS = 30 * 24 * 3600

Unit = dict[str, str]  # an entry of compile_commands.json


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def tool_version() -> str:
    lines = subprocess.check_output([CLANG_TIDY[0], "--version"], text=True).splitlines()
    return next(line for line in lines if "version" in line)


def state_of(unit: Unit) -> str | None:
    """None where the file cannot be preprocessed; clang-tidy will say why."""
    command = shlex.split(unit["command"])
    output = command.index("-o")
    del command[output : output + 2]
    scan = subprocess.run([*command, "-M"], cwd=unit["directory"], capture_output=True, text=True)
    if scan.returncode != 0:
        return None
    names = shlex.split(scan.stdout.replace("\\\n", " ").replace("'", "\\'"))[1:]
    inputs = [Path(unit["directory"], name) for name in names]
    settings = [folder / ".clang-tidy" for folder in Path(unit["file"]).parents]
    inputs += [path for path in settings if path.is_relative_to(ROOT) and path.exists()]
    parts = [tool_version(), *CLANG_TIDY, *command, *(f"{p} {digest_of(p)}" for p in inputs)]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, build: Path, passes: Path) -> str:
    state = state_of(unit)
    if state and (passes / state).exists():
        (passes / state).touch()
        return "cached"
    start = time.monotonic()
    run = subprocess.run([*CLANG_TIDY, "-p", build, unit["file"]], capture_output=True, text=True)
    name = os.path.relpath(unit["file"], ROOT)
    print(f"clang-tidy {name}: {time.monotonic() - start:.0f} s", flush=True)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        return "failed"
    if state:
        (passes / state).touch()
    return "passed"


def main() -> int:
    build, passes = map(Path, sys.argv[1:])
    passes.mkdir(parents=True, exist_ok=True)
    units: list[Unit] = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda unit: check(unit, build, passes), units))
    for entry in passes.iterdir():
        if time.time() - entry.stat().st_mtime > KEEP_SECONDS:
            entry.unlink(missing_ok=True)
    cached, failed = outcomes.count("cached"), outcomes.count("failed")
    print(f"clang-tidy: {len(units)} files, {cached} unchanged, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
