"""The smaller commands."""

import json
import struct
from pathlib import Path

import pytest
from command import KERNELS, heddle, on_a_terminal


def test_devices_lists_cpu_and_accounts_for_cuda() -> None:
    report = json.loads(heddle("devices", "--json", HEDDLE_THREADS="3").stdout)
    (cpu,) = (device for device in report["devices"] if device["id"] == "cpu")
    assert (cpu["processors"], cpu["max_threads_per_block"]) == (3, 1024)
    assert 0 < cpu["free_bytes"] <= cpu["total_bytes"]
    has_gpu = any(device["id"] == "cuda:0" for device in report["devices"])
    assert has_gpu != any(backend["name"] == "cuda" for backend in report["missing"])

    text = heddle("devices").stdout
    assert cpu["name"] in text
    for backend in report["missing"]:
        assert backend["cause"] in text
        assert backend["remedy"] in text


def test_verify_lists_kernels_and_parameters() -> None:
    lines = [" ".join(line.split()) for line in heddle("verify", KERNELS).stdout.splitlines()]
    assert lines[0].endswith("kernels.ptx: valid PTX 7.0 for sm_75, 5 kernels")
    assert lines[1:5] == ["kernel copy", "1 u64 from", "2 u64 to", "3 u32 count"]


@pytest.mark.parametrize("command", [["verify"], ["run", "--kernel=increment"]], ids=str)
def test_invalid_ptx_gets_its_file_line_and_cause(command: list[str]) -> None:
    good = Path(KERNELS).read_text()
    line = good[: good.index("%value, 1;")].count("\n") + 1
    Path("bad.ptx").write_text(good.replace("%value, 1;", "%absent, 1;"))
    result = heddle(*command, "bad.ptx", status=2)
    assert result.stderr.startswith(f"bad.ptx:{line}:")
    assert "%absent" in result.stderr
    assert result.stdout == ""


def test_an_oversized_source_is_refused() -> None:
    with open("large.ptx", "wb") as file:
        file.truncate(129 << 20)
    assert "limit of 128 MiB" in heddle("verify", "large.ptx", status=2).stderr


def test_demo_runs_all_scenarios_or_one() -> None:
    everything = heddle("demo").stdout
    for name in ("gradient", "matmul", "templates", "library", "variants"):
        assert f"== {name}" in everything
    assert "\x1b" not in everything
    assert "== gradient" not in heddle("demo", "matmul").stdout
    assert "gradient, matmul" in heddle("demo", "gradeint", status=2).stderr


def test_demo_saves_its_picture() -> None:
    heddle("demo", "gradient", "--png", "g.png")
    picture = Path("g.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert struct.unpack(">II", picture[16:24]) == (80, 30)
    assert "cannot write" in heddle("demo", "--png", "absent/g.png", status=2).stderr
    assert "is empty" in heddle("demo", "--png", "", status=2).stderr


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_refused(no_color: str, is_coloured: bool) -> None:
    output = on_a_terminal("demo", "gradient", TERM="xterm-256color", NO_COLOR=no_color)
    assert (b"\x1b[" in output) == is_coloured


def test_every_command_has_a_version_and_an_example() -> None:
    listing = heddle("--help").stdout.partition("Subcommands:")[2].partition("Examples:")[0]
    commands = [line.split()[0] for line in listing.strip().splitlines()]
    assert {"devices", "run", "exec"} < set(commands)
    for command in commands:
        assert f"\n  heddle {command} " in heddle(command, "--help").stdout.partition("Example")[2]
        assert heddle(command, "--version").stdout == heddle("--version").stdout


def test_help_is_a_result_and_bad_usage_is_not() -> None:
    assert "inout:Y.npy:RESULT.npy" in heddle("run", "--help").stdout
    assert heddle("--version").stdout.startswith("heddle 0.")
    for words in ([], ["launch"], ["run"], ["verify", KERNELS, KERNELS]):
        result = heddle(*words, status=2)
        assert result.stdout == ""
        assert "--help" in result.stderr
