"""`heddle run` on the check device."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import KERNELS, heddle

PTX = """.version 7.0
.target sm_75
.address_size 64
.entry add(.param .u64 from, .param .u64 to, .param .u64 again)
{
    .reg .b32 %r;
    .reg .b64 %offset, %at;
    mov.u32 %r, %tid.x; mul.wide.u32 %offset, %r, 4;
    ld.param.u64 %at, [from]; add.u64 %at, %at, %offset;
    ld.global.u32 %r, [%at];
    add.u32 %r, %r, 1;
    ld.param.u64 %at, [to]; add.u64 %at, %at, %offset;
    st.global.u32 [%at], %r;
    ld.param.u64 %at, [again]; add.u64 %at, %at, %offset; st.global.u32 [%at], %r;
}
"""
ADD = ["run", "add.ptx", "--device=check", "--block=32"]
OUTPUTS = ["out:y.npy:i32:32", "out:z.npy:i32:32"]
CLEAN = [*ADD, "in:x.npy", *OUTPUTS]
SHORT = [*ADD, "in:x.npy", "out:y.npy:i32:30", "out:z.npy:i32:32"]

RACE = """__global__ void reverse(int* numbers) {
  __shared__ int tile[64];
  tile[threadIdx.x] = numbers[threadIdx.x % 32];
  printf("%s", threadIdx.x == 0 ? "open line" : "");
  numbers[32 + threadIdx.x] = tile[63 - threadIdx.x];
}
"""


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder: None) -> None:
    Path("add.ptx").write_text(PTX)
    np.save("x.npy", np.arange(32, dtype="i4"))


def report_of(*words: str, status: int = 0) -> Any:
    return json.loads(heddle(*words, "--json", status=status).stdout.splitlines()[-1])


def has_no_outputs() -> bool:
    return {path.name for path in Path().glob("*.npy*")} == {"x.npy"}


def test_the_device_is_listed_and_runs_the_demo() -> None:
    assert "\ncheck " in heddle("devices").stdout
    assert "check" in [device["id"] for device in report_of("devices")["devices"]]
    result = heddle("demo", HEDDLE_DEVICE="check")
    assert "(check)" in result.stdout
    assert result.stderr == ""


def test_a_clean_kernel_gives_its_results_and_no_findings() -> None:
    result = heddle(*CLEAN)
    assert (result.stdout, result.stderr) == ("", "")
    assert np.load("y.npy").tolist() == list(range(1, 33))
    report = report_of(*CLEAN, "--repeat=3")
    assert (report["device"], report["findings"], report["launches"]) == ("check", [], 3)
    assert "findings" not in report_of("run", "add.ptx", "in:x.npy", *OUTPUTS)


@pytest.mark.parametrize("options", [[], ["--repeat=4"], ["--timeout=60"]], ids=str)
def test_a_finding_is_printed_once_and_nothing_is_saved(options: list[str]) -> None:
    result = heddle(*SHORT, *options, status=1)
    first, *rest = result.stderr.splitlines()
    assert first.startswith("add.ptx:13: error: out-of-bounds: ")
    assert all(line.startswith(" ") for line in rest)
    assert result.stdout == ""

    (finding,) = report_of(*SHORT, *options, status=1)["findings"]
    assert finding.pop("message") in first
    assert finding == {
        "kind": "out-of-bounds",
        "count": 2,
        "kernel": "add",
        "file": "add.ptx",
        "line": 13,
        "source": "st.global.u32 [%at], %r;",
        "block": [0, 0, 0],
        "thread": [30, 0, 0],
        "action": "writes 4 bytes",
        "other": None,
        "memory": {"space": "global", "name": "to", "offset": 120, "bytes": 120},
    }
    assert has_no_outputs()


def test_an_undefined_result_is_one_finding_however_many_outputs_have_it() -> None:
    (finding,) = report_of(*ADD, "out:w.npy:i32:32", *OUTPUTS, status=1)["findings"]
    assert (finding["kind"], finding["line"]) == ("uninitialized", 10)
    assert has_no_outputs()


@pytest.mark.usefixtures("nvcc")
def test_a_race_in_cuda_has_both_of_the_users_lines() -> None:
    Path("race.cu").write_text(RACE)
    np.save("x.npy", np.arange(96, dtype="i4"))
    words = ["run", "race.cu", "--device=check", "--block=64", "inout:x.npy:y.npy"]
    error = heddle(*words, status=1).stderr
    assert error.startswith(("race.cu:3: error: race: ", "race.cu:5: error: race: "))
    assert all(RACE.splitlines()[line - 1].strip() in error for line in (3, 5))
    (finding,) = report_of(*words, status=1)["findings"]
    assert {finding["line"], finding["other"]["line"]} == {3, 5}
    assert finding["memory"]["name"] == "tile"

    Path("race.cu").write_text(RACE.replace("printf", "__syncthreads(); printf"))
    assert heddle(*words, "--profile").stdout.startswith("open line\n")
    (finding,) = report_of(*words[:-1], "out:y.npy:i32:95", status=1)["findings"]
    assert (finding["kind"], finding["memory"]["name"]) == ("out-of-bounds", "numbers")


def test_suppressions_come_from_the_option_or_the_environment() -> None:
    Path("rules").write_text("kind=out-of-bounds line=add.ptx:13\n")
    assert heddle(*SHORT, "--suppressions=rules").stderr == ""
    assert np.load("y.npy").tolist() == list(range(1, 31))
    assert heddle(*SHORT, status=0, HEDDLE_CHECK_SUPPRESSIONS="rules").stderr == ""
    Path("rules").write_text("\nkind=bounds\n")
    assert heddle(*CLEAN, "--suppressions=rules", status=2).stderr.startswith("rules:2:")
    assert "absent" in heddle(*CLEAN, "--suppressions=absent", status=2).stderr
    assert "is empty" in heddle(*CLEAN, "--suppressions", "", status=2).stderr


@pytest.mark.parametrize("options", [[], ["--repeat=2"]], ids=str)
def test_the_profile_is_that_of_one_launch(options: list[str]) -> None:
    table = heddle(*CLEAN, "--profile", *options).stdout
    rows = [" ".join(row.split()) for row in table.splitlines()]
    assert "add.ptx:10 1 32 0 4.00 - ld.global.u32 %r, [%at];" in rows
    assert "add.ptx:11 1 32 0 - - add.u32 %r, %r, 1;" in rows
    assert "total 12 384 0 4.00 -" in rows
    profile = report_of(*CLEAN, "--profile", *options)["profile"]
    assert [line["line"] for line in profile] == list(range(8, 15))
    assert (profile[2]["global_requests"], profile[2]["global_sectors"]) == (1, 4)


def test_only_check_has_a_profile() -> None:
    assert "--device check" in heddle("run", KERNELS, "--profile", status=2).stderr


def test_the_time_limit_stops_a_loop_and_keeps_what_was_found() -> None:
    loop = "again: add.u32 %r, %r, 1; st.global.u32 [%at], %r; bra again;\n}"
    Path("add.ptx").write_text(PTX.replace("}", loop))
    error = heddle(*SHORT, "--timeout=1", status=1).stderr
    assert "time limit" in error
    assert "add.ptx:13: error: out-of-bounds: " in error
