"""Runs `heddle` as a user would, in the test's own empty folder."""

import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

KERNELS = str(Path(__file__).with_name("kernels.ptx"))

Result = subprocess.CompletedProcess[str]


def heddle(*words: str, status: int = 0, **environment: str) -> Result:
    result = subprocess.run(
        ["heddle", *words],
        env=os.environ | {"HEDDLE_DEVICE": "cpu"} | environment,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def run(kernel: str, *words: str, status: int = 0) -> Result:
    """Launches one of kernels.ptx."""
    return heddle("run", KERNELS, "--kernel", kernel, *words, status=status)


def on_a_terminal(*words: str, **environment: str) -> bytes:
    """All that the command writes there."""
    screen, terminal = pty.openpty()
    output = b""
    with subprocess.Popen(
        ["heddle", *words], stdout=terminal, stderr=terminal, env=os.environ | environment
    ) as process:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the terminal was closed
            while chunk := os.read(screen, 4096):
                output += chunk
    os.close(screen)
    assert process.returncode == 0
    return output


def refusal(kernel: str, *words: str, status: int = 2) -> str:
    return refused("run", KERNELS, "--kernel", kernel, *words, status=status)


def refused(*words: str, status: int = 2) -> str:
    """The message of a command that must fail, and leave the folder as it was."""

    def contents() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = contents()
    result = heddle(*words, status=status)
    assert contents() == before
    assert result.stdout == ""
    assert "error: " in result.stderr
    assert ".cpp" not in result.stderr
    return result.stderr
