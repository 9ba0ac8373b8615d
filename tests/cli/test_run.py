"""The options of `heddle run`, its failures, and what they leave on disk."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import KERNELS, heddle, refusal, run


@pytest.fixture(autouse=True)
def _counter(_in_an_empty_folder: None) -> None:
    np.save("a.npy", np.array([41], np.uint32))


def test_grid_and_block_reach_the_kernel() -> None:
    result = run("extents", "--grid", "2,3,4", "out:e.npy:u32:6", "--block=5,010")
    assert np.load("e.npy").tolist() == [2, 3, 4, 5, 10, 1]
    assert result.stdout == ""


def test_repeat_restores_inout_buffers() -> None:
    result = run("increment", "inout:a.npy:b.npy", "--repeat", "4", "--json")
    assert (np.load("a.npy")[0], np.load("b.npy")[0]) == (41, 42)
    report = json.loads(result.stdout.splitlines()[-1])
    assert (report["device"], report["kernel"], report["launches"]) == ("cpu", "increment", 4)
    assert 0 <= report["min_ms"] <= report["kernel_ms"] <= report["max_ms"]
    assert report["compile_ms"] > 0


def test_interpret_chooses_the_interpreter() -> None:
    result = run("increment", "inout:a.npy:a.npy", "--interpret", "--json")
    assert json.loads(result.stdout)["path"] == "interpreter"
    assert np.load("a.npy")[0] == 42


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "1 argument"),
        (["in:a.npy", "i32:1"], "1 argument"),
        (["i32:1"], "argument 1"),
        (["value:a.npy"], "argument 1"),
        (["in:absent.npy"], "absent.npy: error: cannot read the file: No such file"),
        (["in:."], "Is a directory"),
        (["in:a.npy", "--grid=0"], "grid"),
        (["in:a.npy", "--grid=1,65536"], "65535"),
        (["in:a.npy", "--grid=4294967297"], "--grid"),
        (["in:a.npy", "--grid=1,1,1,1"], "three dimensions"),
        (["in:a.npy", "--block=16x16"], "--block"),
        (["in:a.npy", "--block=32,33"], "1024"),
        (["in:a.npy", "--shared=1000000"], "shared"),
        (["in:a.npy", "--shared=-1"], "--shared"),
        (["in:a.npy", "--repeat=0"], "--repeat"),
        (["in:a.npy", "--timeout=nan"], "--timeout"),
        (["in:a.npy", "--timeout=0"], "--timeout"),
        (["in:a.npy", "--device=abacus"], "abacus"),
        (["in:a.npy", "-DN=4"], "do not apply to PTX"),
        (["in:a.npy", "--gird=4"], "heddle run --help"),
    ],
    ids=str,
)
def test_bad_input_is_refused_with_its_cause(words: list[str], cause: str) -> None:
    assert cause in refusal("increment", *words)


def test_a_kernel_must_be_chosen_among_several() -> None:
    assert "--kernel: copy, increment" in heddle("run", KERNELS, status=2).stderr
    assert "increment" in refusal("incremnet")


def test_what_is_not_available_has_status_3() -> None:
    assert "cuda" in refusal("increment", "in:a.npy", "--device=cuda:99", status=3)
    assert "cannot allocate" in refusal("increment", f"out:b.npy:u8:{2**50}", status=3)


def test_the_device_option_wins_over_the_environment() -> None:
    words = ("run", KERNELS, "--kernel=increment", "in:a.npy")
    heddle(*words, HEDDLE_DEVICE="cuda:99", status=3)
    heddle(*words, "--device=cpu", HEDDLE_DEVICE="cuda:99")
    heddle("--device=cpu", *words, HEDDLE_DEVICE="cuda:99")


@pytest.mark.parametrize("path", [[], ["--interpret"]], ids=str)
def test_a_failed_kernel_changes_no_file(path: list[str]) -> None:
    assert "illegal address" in refusal("stray", "inout:a.npy:a.npy", *path, status=1)
    assert "time" in refusal("endless", "out:b.npy:u8:4", "--timeout=0.1", *path, status=1)


def test_a_generous_timeout_does_no_harm() -> None:
    run("increment", "inout:a.npy:b.npy", "--grid=1", "--timeout=1e300")
    assert np.load("b.npy")[0] == 42


@pytest.mark.parametrize("path", ["absent/b.npy", ".", "a.npy/b.npy"])
def test_an_unwritable_output_is_refused_before_the_launch(path: str) -> None:
    assert f"{path}: error: cannot write" in refusal("endless", f"out:{path}:u8:4")


def test_two_results_cannot_share_a_file() -> None:
    assert "two results" in refusal("copy", "out:b.npy:u8:4", "out:./b.npy:u8:4", "u32:0")


def test_no_result_is_saved_unless_all_are() -> None:
    def allow_only_small_files() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    words = ["inout:a.npy:b.npy", f"out:a.npy:u8:{2 << 20}", "u32:0"]
    command = ["heddle", "run", KERNELS, "--kernel=copy", *words]
    result = subprocess.run(command, preexec_fn=allow_only_small_files, capture_output=True)
    assert result.returncode == 2
    assert b"a.npy: error: cannot write" in result.stderr
    assert os.listdir() == ["a.npy"]
    assert np.load("a.npy")[0] == 41


def test_a_result_keeps_the_link_and_permissions_that_it_replaces() -> None:
    Path("link.npy").symlink_to("b.npy")
    run("increment", "inout:a.npy:link.npy")
    Path("b.npy").chmod(0o640)
    run("increment", "inout:b.npy:link.npy")
    assert Path("link.npy").is_symlink()
    assert Path("b.npy").stat().st_mode & 0o777 == 0o640
    assert np.load("b.npy")[0] == 43


def test_paths_may_hold_spaces_accents_and_colons() -> None:
    os.rename("a.npy", "café 12:30.NPY")
    run("copy", "--block=4", "inout:café 12:30.NPY:b:c.npy", "out:{d}:e.npy:u32:1", "u32:4")
    assert (np.load("b:c.npy")[0], np.load("{d}:e.npy")[0]) == (41, 41)
