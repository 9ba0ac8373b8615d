"""The library's benchmarks run, and would not time a wrong result. No test looks at a speed."""

import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

IS_FULL = os.getenv("HEDDLE_TEST_FULL") == "1"
ON_CPU = ["bench_gpu", "--device=cpu"]


def bench(*command: str, status: int = 0) -> tuple[list[list[str]], str]:
    """The cells of the table's rows, and all the text."""
    result = subprocess.run([*command, "--rounds=1"], capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    lines = [line for line in result.stdout.splitlines() if line.startswith("| ")][1:]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert all(len(row) == 9 and row[1] != "skipped" for row in rows)
    return rows, result.stdout + result.stderr


@pytest.fixture
def with_fakes(programs: Path) -> list[str]:
    fake = programs / "libfake_peers.so"
    return [*ON_CPU, f"--cublas={fake}", f"--cufft={fake}", f"--cub={fake}"]


def test_the_cpu_table_has_a_peer_for_each_row() -> None:
    rows, text = bench("bench_library", *([] if IS_FULL else ["sgemm_256"]))
    assert "OpenBLAS" in text
    assert rows
    assert all(row[4] != "none" and float(row[7].rstrip("×")) > 0 for row in rows)
    assert "no row starts with 'gem'" in bench("bench_library", "gem", status=1)[1]


def test_the_gpu_table_and_chart_have_each_peer(with_fakes: list[str]) -> None:
    names = [] if IS_FULL else ["gemm_bf16_4096", "axpy", "sum_cub", "fft_256", "launch"]
    rows, text = bench(*with_fakes, *names, "--chart=chart.svg")
    assert {row[4] for row in rows} == {"cuBLAS", "device copy", "CUB", "cuFFT", "none"}
    assert "say nothing of a GPU" in text
    picture = ElementTree.parse("chart.svg").getroot()
    labels = [element.text for element in picture.iterfind("{*}text")]
    for row in rows[:-1]:
        assert labels[labels.index(f"{row[0]}, beside {row[4]}") + 1] == row[7]


def test_a_peer_that_is_lacking_is_named() -> None:
    rows, text = bench(*ON_CPU, "--cub=./absent.so", "sum_cub")
    assert [row[4] for row in rows] == ["none"]
    assert "- CUB: **lacking** (./absent.so" in text


def test_a_wrong_result_fails_its_row(
    with_fakes: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("FAKE_PEERS_SLIP", "1")
    rows, text = bench(*with_fakes, "gemm_bf16_4096", "sum_cub", "fft_256", status=1)
    assert [row[1] for row in rows] == ["**failed**"] * 3
    for peer in ("cuBLAS", "CUB", "cuFFT"):
        assert f"{peer} is wrong: element " in text
