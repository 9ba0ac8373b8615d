"""`heddle tune`, and what later processes make of its records."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import heddle, on_a_terminal, refused

RECORDS = Path("cache/heddle-tuning.tsv")
QUICK = "--seconds=0.001"
# On check, nothing has to be compiled.
ON_CHECK = "--device=check"


@pytest.fixture(autouse=True)
def _with_an_empty_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HEDDLE_CACHE_DIR", str(tmp_path / "cache"))


def tune(*words: str) -> str:
    return str(json.loads(heddle("tune", *words, ON_CHECK, QUICK, "--json").stdout)["variant"])


def records() -> list[str]:
    return [line for line in heddle("cache").stdout.splitlines() if line.startswith("  ")]


def gemm_variant(side: int, device: str = "check", dtype: str = "f4") -> str:
    np.save("a.npy", np.ones((side, side), dtype))
    words = ["gemm", "a=a.npy", "b=a.npy", "-o", "c.npy", "--json", "--device", device]
    variant = json.loads(heddle("call", *words).stdout)["variant"]
    assert np.all(np.load("c.npy") == side)
    return str(variant)


def test_the_winner_serves_its_own_shapes_type_and_device_until_cleared() -> None:
    result = heddle("tune", "gemm", "m=4", "n=4", "k=4", ON_CHECK, QUICK, "--json")
    report = json.loads(result.stdout)
    times = {each["variant"]: each["kernel_ms"] for each in report["candidates"]}
    assert {"naive", "tiled"} <= set(times)
    assert all(each["problem"] == "" for each in report["candidates"])
    assert times[report["variant"]] == min(times.values())
    assert result.stderr.index("checking tiled\n") < result.stderr.index("timing naive\n")

    assert gemm_variant(3) == gemm_variant(4) == report["variant"]
    assert gemm_variant(5) == gemm_variant(4, dtype="f8") == report["untuned_variant"]
    assert gemm_variant(4, device="cpu") == "cpu"
    (record,) = records()
    assert f"gemm, f32, m 3..4, n 3..4, k 3..4, batch 1: {report['variant']}," in record
    assert "on check" in record
    assert "and 1 tuning record" in heddle("cache", "clear").stdout
    assert records() == []
    assert gemm_variant(4) == report["untuned_variant"]


def test_processes_that_tune_at_once_keep_all_their_records() -> None:
    commands = [["heddle", "tune", "relu", f"n={1 << i}", ON_CHECK, QUICK] for i in range(8)]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait(120) for process in processes] == [0] * 8
    tune("relu", "n=100")
    assert len(records()) == 8
    assert [path.name for path in RECORDS.parent.glob("heddle-*")] == [RECORDS.name]


def test_damage_costs_only_the_records_that_it_touches() -> None:
    for size in (4, 8, 16):
        tune("relu", f"n={size}")
    RECORDS.write_text(RECORDS.read_text().replace("n 5..8", "n 1")[:-3])
    (record,) = records()
    assert "n 3..4" in record
    RECORDS.write_bytes(np.random.default_rng(1).bytes(999))
    assert records() == []
    tune("relu", "n=4")
    assert len(records()) == 1
    RECORDS.chmod(0o666)
    assert records() == []


def test_a_result_that_cannot_be_kept_is_still_shown() -> None:
    def warning(**environment: str) -> str:
        result = heddle("tune", "relu", "n=4", ON_CHECK, QUICK, status=0, **environment)
        assert "is the fastest for n 3..4" in result.stdout
        return result.stderr

    assert "the cache is off" in warning(HEDDLE_CACHE_MIB="0")
    tune("relu", "n=4")
    assert "cannot write" in warning(HEDDLE_CACHE_DIR=str(RECORDS / "below"))
    newer = RECORDS.read_text().replace("version 1", "version 2")
    RECORDS.write_text(newer)
    assert "newer Heddle" in warning()
    assert (RECORDS.read_text(), records()) == (newer, [])


def test_a_terminal_gets_a_bar() -> None:
    output = on_a_terminal("tune", "relu", "n=4", ON_CHECK, QUICK)
    assert b"[####" in output
    assert b"timing gpu\r\n" not in output


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("gemm variant=naive", "leaves no choice"),
        ("gemm tile=8 m=8 n=8 k=8", "only tiled serves"),
        ("relu n=0", "the result is empty"),
        ("relu x=x.npy", "sizes stand in place"),
        ("relu --seconds=0", "--seconds"),
    ],
)
def test_what_cannot_be_tuned_is_refused(words: str, part: str) -> None:
    assert part in refused("tune", *words.split())
