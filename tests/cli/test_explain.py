"""`heddle run --explain`."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from command import heddle

# A shuffle makes the gang 32 wide on every processor.
SOURCE = r"""#include <cuda_fp16.h>
#include <cassert>
#include <cstdio>
__global__ void plain(const int* from, float* x) {
  assert(from[threadIdx.x] >= 0);
  x[threadIdx.x] = __shfl_down_sync(~0u, from[threadIdx.x], 1);
}
__device__ float look_up(const float* x, int i) {
  return x[i];
}
__global__ void slow(const int* from, float* x) {
  int i = __shfl_down_sync(~0u, from[threadIdx.x], 1);
  float sum = look_up(x, i);
#pragma unroll 1
  for (int k = 0; k < from[40]; ++k)
    sum += __ldg(x + from[k] + i);
  x[i] = sum;
  atomicAdd(x, __half2float(__float2half_rz(sum)));
  if (threadIdx.x == 0) printf("open");
}
"""

HEAD = ".version 7.8\n.target sm_80\n.address_size 64\n"
ARRAYS = ["--block=32", "in:from.npy", "inout:x.npy:y.npy"]


@pytest.fixture
def source(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    if not json.loads(heddle("devices", "--json").stdout)["nvrtc"]["available"]:
        if os.environ.get("CI") == "true":
            pytest.fail("CI may not skip this test: NVRTC was not found")
        pytest.skip("NVRTC was not found")
    monkeypatch.setenv("HEDDLE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    Path("my {k}.cu").write_text(SOURCE)
    np.save("from.npy", np.arange(64, dtype="i4"))
    np.save("x.npy", np.zeros(128, "f4"))


def explained(kernel: str, *words: str) -> list[str]:
    command = ["run", "my {k}.cu", "--kernel", kernel, "--explain", *ARRAYS, *words]
    return heddle(*command).stdout.splitlines()


def write_ptx(body: str) -> None:
    registers = ".reg .b32 %r<4>; .reg .pred %p;"
    Path("k.ptx").write_text(f"{HEAD}.entry k() {{ {registers} mov.u32 %r0, %tid.x;\n{body}\n}}\n")


@pytest.mark.usefixtures("source")
def test_slow_lines_are_the_users_own_and_the_same_from_the_cache() -> None:
    lines = explained("slow")
    assert lines[0] == "kernel 'slow' runs on cpu as vector code, in gangs of 32 threads"
    assert [line.split("). ")[0] for line in lines[1:]] == [
        "my {k}.cu:9: gather: ld.global.f32 (1 instruction",
        "my {k}.cu:16: gather: ld.global.nc.f32 (1 instruction, in a loop",
        "my {k}.cu:17: scatter: st.global.f32 (1 instruction",
        "my {k}.cu:18: lane-by-lane: atom.global.add.f32 (1 instruction",
        "my {k}.cu:18: call-out: cvt.rz.f16.f32 (1 instruction",
        "my {k}.cu:19: call-out: printf (1 instruction",
        "open",
    ]
    assert explained("slow") == lines

    output, report = explained("slow", "--json")
    assert output == "open"
    explanation = json.loads(report)["explain"]
    assert explanation["summary"] == lines[0]
    assert [line["line"] for line in explanation["lines"]] == [9, 16, 17, 18, 18, 19]
    assert explanation["lines"][1] == {
        "file": "my {k}.cu",
        "line": 16,
        "kind": "gather",
        "instructions": ["ld.global.nc.f32"],
        "count": 1,
        "in_loop": True,
        "remedy": lines[2].split("). ")[1],
    }


@pytest.mark.usefixtures("source")
def test_a_plain_kernel_has_nothing_to_report_and_still_runs() -> None:
    assert explained("plain")[1:] == [
        "no line became a gather, a scatter, a loop over lanes or a call"
    ]
    assert np.load("y.npy")[:32].tolist() == [*range(1, 32), 31]


@pytest.mark.parametrize(
    ("option", "summary"),
    [
        ("--interpret", "cpu in the interpreter: the load options ask for it"),
        ("--device=check", "check in the interpreter: 'check' interprets every kernel"),
    ],
)
def test_the_interpreter_gives_its_reason(option: str, summary: str) -> None:
    write_ptx("ret;")
    assert heddle("run", "k.ptx", "--explain", option).stdout == f"kernel 'k' runs on {summary}\n"
    assert "explain" not in json.loads(heddle("run", "k.ptx", "--json", option).stdout)


def test_a_kernel_that_runs_out_of_time_is_explained() -> None:
    write_ptx("again: match.any.sync.b32 %r0, %r0, -1; bra again;")
    result = heddle("run", "k.ptx", "--block=32", "--explain", "--timeout=0.1", status=1)
    assert "\nk.ptx:5: call-out: match.any.sync.b32 (1 instruction, in a loop)" in result.stdout


def test_what_only_the_launch_shows_comes_after_it() -> None:
    shuffle = "shfl.sync.down.b32 %r1, %r0, 1, 31, -1; ret;"
    write_ptx(f"setp.lt.u32 %p, %r0, 9; @%p bra other; {shuffle} other: {shuffle}")
    first, *_, last = heddle("run", "k.ptx", "--block=32", "--explain").stdout.splitlines()
    assert last.startswith(f"{first}; k.ptx:5: the interpreter finished blocks")
