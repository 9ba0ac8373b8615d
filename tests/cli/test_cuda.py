"""`.cu` files: `run`, `compile`, `cache`, and what is said where there is no NVRTC."""

import json
import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import KERNELS, heddle

SOURCE = """#include <cstdint>
#include "bias.h"
namespace image {
__global__ void shift(float* x, const float* extra) { x[threadIdx.x] += extra ? *extra : BIAS; }
}
template <class T, int n> __global__ void fill(T* x) { x[threadIdx.x] = n * SCALE(1, 2); }
__global__ void arch(int32_t* out) { *out = __CUDA_ARCH__; }
"""
FLAGS = ["-I", "my include", "-DSCALE(a,b)=(a + b)"]
SHIFT = ["--kernel", "image::shift", "--block", "4", "inout:x.npy:y.npy", "null"]
NO_NVRTC = {"HEDDLE_NVRTC": "/nonexistent/libnvrtc.so.13"}

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def project(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    if not json.loads(heddle("devices", "--json").stdout)["nvrtc"]["available"]:
        if os.environ.get("CI") == "true":
            pytest.fail("CI may not skip this test: NVRTC was not found")
        pytest.skip("NVRTC was not found")
    monkeypatch.setenv("HEDDLE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    Path("k.cu").write_text(SOURCE)
    Path("my include").mkdir()
    Path("my include/bias.h").write_text("#define BIAS 0.5f\n")
    np.save("x.npy", np.arange(4, dtype="f4"))


def test_a_kernel_is_chosen_by_its_cpp_name_or_a_name_expression() -> None:
    assert heddle("run", "k.cu", *FLAGS, *SHIFT).stderr == ""
    assert np.load("y.npy").tolist() == [0.5, 1.5, 2.5, 3.5]
    heddle("run", "k.cu", "--kernel", "fill<double, 7>", "--block=2", *FLAGS, "out:y.npy:f64:2")
    assert np.load("y.npy").tolist() == [21, 21]

    choices = heddle("run", "k.cu", *FLAGS, status=2).stderr.split("--kernel: ")[1]
    assert set(choices.rstrip(".\n").split(", ")) == {"image::shift", "arch"}
    assert "'fill<float>'" in heddle("run", "k.cu", *FLAGS, "--kernel=fill", status=2).stderr


def test_overloads_are_listed_and_chosen_by_their_parameters() -> None:
    Path("o.cu").write_text(
        "__global__ void fill(int* p) { *p = 1; }\n__global__ void fill(float* p) { *p = 2; }"
    )
    choices = heddle("run", "o.cu", status=2).stderr.split("--kernel: ")[1]
    assert set(choices.rstrip(".\n").split(", ")) == {"fill(int*)", "fill(float*)"}
    heddle("run", "o.cu", "--kernel=fill(int*)", "out:y.npy:i32:1")
    assert np.load("y.npy").tolist() == [1]
    heddle("run", "o.cu", "--kernel=(void(*)(float*))fill", "out:y.npy:f32:1")
    assert np.load("y.npy").tolist() == [2]
    assert "template" not in heddle("run", "o.cu", "--kernel=fill(char*)", status=2).stderr


@pytest.mark.usefixtures("nvcc")
@pytest.mark.skipif(os.getenv("HEDDLE_TEST_FULL") != "1", reason="CUB is slow to compile")
def test_the_toolkits_own_kernels_do_not_call_for_a_choice() -> None:
    Path("c.cu").write_text(
        "#include <cub/util_device.cuh>\n__global__ void k(int* p) { *p = 3; }\nint main() {}"
    )
    program = os.getenv("HEDDLE_NVCC", os.getenv("HEDDLE_FOUND_NVCC", ""))
    assert "EmptyKernel" in heddle("compile", "c.cu", HEDDLE_NVCC=program).stdout
    heddle("run", "c.cu", "out:y.npy:i32:1", HEDDLE_NVCC=program)
    assert np.load("y.npy").tolist() == [3]


@pytest.mark.parametrize(("flags", "expected"), [([], 800), (["--arch", "sm_90"], 900)])
def test_the_architecture_is_sm_80_unless_given(flags: list[str], expected: int) -> None:
    heddle("run", "k.cu", *FLAGS, *flags, "--kernel=arch", "out:y.npy:i32:1")
    assert np.load("y.npy").tolist() == [expected]


def test_each_flag_is_passed_on_as_it_is() -> None:
    Path("one.cu").write_text("__global__ void k(int* p) { p[0] = SIZE; p[1] = __cplusplus; }")
    heddle("run", "one.cu", "-D", "SIZE=sizeof(char[2][3])", "-X-std=c++20", "out:y.npy:i32:2")
    assert np.load("y.npy").tolist() == [6, 202002]
    assert "do not apply" in heddle("run", KERNELS, "-DN=1", status=2).stderr


def test_errors_warnings_and_faults_have_the_users_line() -> None:
    Path("bad.cu").write_text("\n__global__ void k(int* p) { *p = typo; }")
    error = heddle("run", "bad.cu", "out:y.npy:i32:1", status=2).stderr
    assert error.startswith('bad.cu:2: error: identifier "typo"')
    Path("bad.cu").write_text("__global__ void k(int* p) {\n  int unused;\n  *p = 1;\n}")
    error = heddle("run", "bad.cu", "null", "--interpret", status=1).stderr
    assert error.startswith("bad.cu(2): warning")
    assert "\nbad.cu:3:" in error
    assert not Path("y.npy").exists()


@pytest.mark.parametrize("ending", ["", "\\n"])
def test_json_has_the_last_line_to_itself_after_printf(ending: str) -> None:
    Path("p.cu").write_text(f'__global__ void k(int n) {{ printf("n = %d{ending}", n); }}')
    printed, report = heddle("run", "p.cu", "i32:7", "--json").stdout.splitlines()
    assert printed == "n = 7"
    assert json.loads(report)["device"] == "cpu"


def test_a_launch_can_be_cooperative_with_much_shared_memory() -> None:
    Path("g.cu").write_text("""#include <cooperative_groups.h>
__global__ void k(int* x) {
  extern __shared__ int far[];
  far[24000] = blockIdx.x;
  x[blockIdx.x] = far[24000] + 1;
  cooperative_groups::this_grid().sync();
  x[gridDim.x + blockIdx.x] = x[gridDim.x - 1 - blockIdx.x];
}""")
    heddle("run", "g.cu", "--grid=2", "--shared=100000", "--cooperative", "out:y.npy:i32:4")
    assert np.load("y.npy").tolist() == [1, 2, 2, 1]


def test_compile_writes_ptx_that_runs() -> None:
    words = ["compile", "k.cu", *FLAGS, "--name", "fill<int, 2>", "--name=fill<char, 1>"]
    listing = heddle(*words, "-o", "k.ptx").stdout
    assert listing == "fill<char, 1>\t_Z4fillIcLi1EEvPT_\nfill<int, 2>\t_Z4fillIiLi2EEvPT_\n"
    assert heddle(*words).stdout == Path("k.ptx").read_text()
    assert "for sm_80, 4 kernels" in heddle("verify", "k.ptx").stdout
    heddle("run", "k.ptx", "--kernel", "fill<int, 2>", "out:y.npy:i32:1")
    assert np.load("y.npy").tolist() == [6]
    assert "heddle compile k.cu -o k.ptx" in heddle("verify", "k.cu", status=2).stderr


def test_a_failed_compile_changes_no_file() -> None:
    Path("k.ptx").write_text("earlier")
    assert "bias.h" in heddle("compile", "k.cu", "-o", "k.ptx", status=2).stderr
    assert "replace the source" in heddle("compile", "k.cu", *FLAGS, "-o./k.cu", status=2).stderr
    assert (Path("k.ptx").read_text(), Path("k.cu").read_text()) == ("earlier", SOURCE)
    Path("t.cu").write_text("template <class T> __global__ void k() {}")
    assert "needs --name" in heddle("compile", "t.cu").stderr


@pytest.mark.usefixtures("nvcc")
def test_a_file_with_host_code_runs() -> None:
    Path("k.cu").write_text(SOURCE + "#include <cstdio>\nint main() { arch<<<1, 1>>>(nullptr); }")
    program = os.getenv("HEDDLE_NVCC", os.getenv("HEDDLE_FOUND_NVCC", ""))
    for is_cached in (False, True):
        log = heddle("run", "k.cu", *FLAGS, *SHIFT, HEDDLE_NVCC=program, LD_DEBUG="files").stderr
        assert ("libnvrtc" in log) != is_cached
        assert np.load("y.npy").tolist() == [0.5, 1.5, 2.5, 3.5]
    error = heddle("run", "k.cu", *FLAGS, *SHIFT, HEDDLE_NVCC="none", status=2).stderr
    assert error.startswith("k.cu:9: error: this is host code")


def test_a_cache_hit_does_not_load_nvrtc() -> None:
    def loads_nvrtc() -> bool:
        log = heddle("run", "k.cu", *FLAGS, *SHIFT, LD_DEBUG="files").stderr
        assert np.load("y.npy").tolist() == [0.5, 1.5, 2.5, 3.5]
        return "libnvrtc" in log

    assert [loads_nvrtc(), loads_nvrtc()] == [True, False]
    for entry in Path(os.environ["HEDDLE_CACHE_DIR"]).rglob("*.entry"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert [loads_nvrtc(), loads_nvrtc()] == [True, False]
    assert ": 0 entries" not in heddle("cache").stdout
    assert "removed" in heddle("cache", "clear").stdout
    assert ": 0 entries" in heddle("cache").stdout
    assert loads_nvrtc()


def test_a_cache_that_cannot_be_written_only_costs_time() -> None:
    assert heddle("run", "k.cu", *FLAGS, *SHIFT, HEDDLE_CACHE_DIR="k.cu/cache").stderr == ""
    assert "nothing is being stored" in heddle("cache", HEDDLE_CACHE_DIR="k.cu/cache").stdout


def test_compiling_is_repeatable_and_leaves_the_driver_alone() -> None:
    name = json.loads(heddle("devices", "--json").stdout)["nvrtc"]["name"]
    if [int(part) for part in name.split()[1].split(".")] < [12, 9]:
        pytest.skip("this NVRTC has no seed for its names")
    Path("u.cu").write_text("namespace { __global__ void k() {} }")
    first, second = (
        heddle("compile", "u.cu", HEDDLE_CACHE_MIB="0", LD_DEBUG="files") for _ in "12"
    )
    assert first.stdout == second.stdout
    assert "libnvrtc" in first.stderr
    assert "libcuda.so" not in first.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the loader has another name")
def test_nvrtc_works_where_the_loader_does_not_know_its_folder(programs: Path) -> None:
    loader = ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache", str(programs / "heddle")]
    subprocess.run([*loader, "compile", "k.cu", *FLAGS, "-o", "k.ptx"], check=True)


def test_without_nvrtc_only_what_needs_it_is_unavailable() -> None:
    assert "15 15 16 18 20 22 22 22: right" in heddle("demo", "templates").stdout
    assert "Skipped: NVRTC" in heddle("demo", status=0, **NO_NVRTC).stdout
    for words in (["demo", "templates"], ["compile", "k.cu"], ["run", "k.cu"]):
        assert "HEDDLE_NVRTC" in heddle(*words, status=3, **NO_NVRTC).stderr
    assert "nvrtc    not available" in heddle("devices", status=0, **NO_NVRTC).stdout
