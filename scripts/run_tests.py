"""Runs CTest in each build folder, then counts the cases inside its test programs."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

SECONDS_PER_PROGRAM = 1800


@dataclass(frozen=True)
class Case:
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    reason: str = ""


def read_junit(path: Path) -> Iterator[Case]:
    for case in ElementTree.parse(path).iter("testcase"):
        group, name = case.attrib["classname"], case.attrib["name"]
        name = name if group == name else f"{group}.{name}"
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            yield Case(name, "failed")
        elif skipped is not None:
            # GoogleTest puts the place on a line before the reason.
            yield Case(name, "skipped", skipped.get("message", "").strip().split("\n")[-1])
        elif case.get("status") in ("notrun", "disabled"):
            yield Case(name, "skipped", "disabled")
        else:
            yield Case(name, "passed")


def cases_of(program: Case, results: Path) -> list[Case]:
    """A program that wrote no report of its own, or that failed outside any case, is one case."""
    report = results / f"{program.name.replace('/', '_')}.xml"
    cases = list(read_junit(report)) if report.exists() else []
    # CTest calls a program that it could not start skipped.
    if program.outcome != "passed" and all(case.outcome != "failed" for case in cases):
        return [*cases, Case(program.name, "failed")]
    return cases or [program]


def run_ctest(build: Path, label: str | None) -> list[Case]:
    results = build / "test-results"
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    report = results / "ctest.xml"
    status = subprocess.call(
        [
            *("ctest", "--output-on-failure", "--no-tests=error", "--output-junit", str(report)),
            *("--parallel", str(len(os.sched_getaffinity(0)))),
            *("--timeout", str(SECONDS_PER_PROGRAM)),
            *(("--label-regex", label) if label else ()),
        ],
        cwd=build,
    )
    programs = read_junit(report) if report.exists() else []
    cases = [case for program in programs for case in cases_of(program, results)]
    if status != 0 and all(case.outcome != "failed" for case in cases):
        cases.append(Case(f"ctest in {build}", "failed"))
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path)
    parser.add_argument("--label", help="only the programs that have it")
    given = parser.parse_args()
    cases = [case for build in given.builds for case in run_ctest(build.resolve(), given.label)]
    skipped = [case for case in cases if case.outcome == "skipped"]
    failed = [case for case in cases if case.outcome == "failed"]
    for reason in sorted({case.reason for case in skipped}):
        print(f"\nSkipped ({reason}):")
        for name in dict.fromkeys(case.name for case in skipped if case.reason == reason):
            print(f"  {name}")
    if failed:
        print("\nFailed:", *(case.name for case in failed), sep="\n  ")
    passed = len(cases) - len(failed) - len(skipped)
    print(f"\n{passed} passed, {len(failed)} failed, {len(skipped)} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
