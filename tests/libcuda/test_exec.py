"""The command that puts the library in place."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from driver_api import CLIENTS, driver_folder, execute, toolkit_headers

DEVICES = pytest.mark.parametrize("device", ["cpu", "check"])

DESCRIBE = (
    sys.executable,
    "-c",
    """
import ctypes
driver, name = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(40)
major, minor = ctypes.c_int(), ctypes.c_int()
print(driver.cuInit(0), end=" ")
driver.cuDeviceGetName(name, 40, 0)
driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
print(name.value.decode(), major.value, minor.value, end="")
""",
)


@pytest.fixture(scope="module")
def careless(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    program = tmp_path_factory.mktemp("client") / "ignores_errors"
    flags = [f"-I{toolkit_headers()}", f"-L{driver_folder(programs)}", "-lcuda"]
    subprocess.run(["c++", CLIENTS / "ignores_errors.cpp", *flags, "-o", program], check=True)
    return program


def test_the_device_and_the_architecture_are_chosen() -> None:
    assert execute("--", *DESCRIBE, HEDDLE_DEVICE="cuda").stdout == "0 Heddle cpu (no GPU) 8 0"
    assert execute("--arch", "sm_89", "--", *DESCRIBE).stdout.endswith("8 9")
    for variable in ("HEDDLE_DEVICE", "HEDDLE_DRIVER_DEVICE"):
        environment = ["env", f"{variable}=check", "heddle", "exec"]
        for options, name in (([], "check"), (["--device=cpu"], "cpu")):
            words = [*environment, *options, "--", *DESCRIBE]
            assert f"Heddle {name}" in subprocess.check_output(words, text=True)


def test_a_wrong_setting_fails_the_start_with_its_reason() -> None:
    result = execute("--", "env", "HEDDLE_DRIVER_DEVICE=abacus", *DESCRIBE)
    assert result.stdout.startswith("100 ")
    assert "'abacus'" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no program"),
        (["true"], "must come after --"),
        (["--device", "cuda", "--", "true"], "'cpu' or 'check'"),
        (["--arch", "sm_13", "--", "true"], "sm_80"),
        (["--", "./absent"], "cannot start './absent'"),
        (["--device", "check", "--", "./absent"], "cannot start './absent'"),
    ],
)
def test_bad_usage_is_refused(words: list[str], cause: str) -> None:
    assert cause in execute(*words, status=2).stderr


@DEVICES
def test_the_words_the_path_and_the_status_are_passed_on(device: str, programs: Path) -> None:
    words = ["--help", "", "[a,b]", "--", "exec", "é $x"]
    script = 'printf "%s\\n" "$LD_LIBRARY_PATH" "$@"; exit 42'
    command = ("--device", device, "--", "sh", "-c", script, "sh", *words)
    result = execute(*command, status=42, LD_LIBRARY_PATH="/theirs")
    assert result.stdout.splitlines() == [f"{driver_folder(programs)}:/theirs", *words]


@DEVICES
def test_signals_go_both_ways(device: str, tmp_path: Path) -> None:
    command = ("--device", device, "--", "sh", "-c")
    execute(*command, "kill -TERM $$", status=-signal.SIGTERM, TMPDIR=str(tmp_path))
    assert list(tmp_path.iterdir()) == []
    script = "trap 'exit 9' TERM; echo; while :; do sleep 0.02; done"
    with subprocess.Popen(["heddle", "exec", *command, script], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 9


@DEVICES
def test_an_alarm_and_a_hang_up_reach_the_program(device: str) -> None:
    command = ["heddle", "exec", "--device", device, "--", "sh", "-c", "echo; exec sleep 20"]
    become = "os.execvp('heddle', sys.argv[1:])"
    alarm = f"import os, signal, sys; signal.setitimer(signal.ITIMER_REAL, 0.3); {become}"
    assert subprocess.call([sys.executable, "-c", alarm, *command]) == -signal.SIGALRM

    keyboard, terminal = os.openpty()
    lead = f"import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); {become}"
    words = [sys.executable, "-c", lead, *command]
    with subprocess.Popen(words, stdin=terminal, stdout=terminal, start_new_session=True) as leader:
        os.close(terminal)
        os.read(keyboard, 1)
        os.close(keyboard)
        assert leader.wait(60) == -signal.SIGHUP


@pytest.mark.parametrize("ending", ["return", "_exit", "abort", "destructor"])
def test_a_finding_gives_1_however_the_program_ends(careless: Path, ending: str) -> None:
    result = execute("--device", "check", "--", careless, ending, status=1)
    assert result.stderr.startswith("<ptx>:14: error: out-of-bounds:")
    assert "compile with -lineinfo" in result.stderr
    assert result.stdout == ("0\n" if ending == "destructor" else "")


@pytest.mark.parametrize("between", ["", "heddle exec --device check --"])
def test_a_finding_of_a_silenced_child_counts_too(careless: Path, between: str) -> None:
    script = f'cd /; {between} "$0" return 2>/dev/null; exit 0'
    result = execute("--device", "check", "--", "sh", "-c", script, careless, status=1)
    assert result.stderr.startswith("heddle: 'check' had 1 finding:\n  <ptx>:14: error: out-of")


def test_a_suppressed_finding_does_not_count(careless: Path) -> None:
    Path("rules").write_text("kernel=stray\n")
    execute("--device", "check", "--", careless, "_exit", HEDDLE_CHECK_SUPPRESSIONS="rules")


@DEVICES
@pytest.mark.parametrize("ending", ["callback", "destructor"])
def test_a_program_can_end_with_work_in_hand(careless: Path, device: str, ending: str) -> None:
    Path("rules").write_text("kernel=stray\n")
    execute("--device", device, "--", careless, ending, HEDDLE_CHECK_SUPPRESSIONS="rules")


def test_an_installation_has_the_library_in_a_folder_of_its_own(
    programs: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    subprocess.run(["cmake", "--install", programs.parent, "--prefix", "first"], check=True)
    top = Path("first").rename(tmp_path / "moved é")
    assert {path.parent for path in top.rglob("libcuda*")} == {top / "lib/heddle"}
    monkeypatch.setenv("PATH", str(top / "bin"), prepend=os.pathsep)
    assert execute("--", *DESCRIBE).stdout.startswith("0 Heddle cpu")
    shutil.rmtree(top / "lib")
    assert "moved é/lib/heddle" in execute("--", "true", status=3).stderr
