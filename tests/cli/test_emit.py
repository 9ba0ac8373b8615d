"""`heddle emit`."""

import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import heddle, refused
from test_call import CASES


@pytest.mark.parametrize("operation", ["gemm", "axpy", *CASES])
def test_every_operation_gives_valid_ptx_without_a_device(operation: str) -> None:
    keys = ["kernel=2"] if "pool" in operation else []
    heddle("emit", operation, *keys, "-o", "k.ptx", HEDDLE_DEVICE="cuda:99")
    assert re.search(r"for sm_80, [1-9]", heddle("verify", "k.ptx").stdout)


def test_values_become_constants() -> None:
    constant = "0f" + struct.pack(">f", 3.14159).hex().upper()
    assert constant in heddle("emit", "axpy", "alpha=3.14159").stdout
    assert constant not in heddle("emit", "axpy").stdout
    assert ".target sm_90" in heddle("emit", "fft", "n=256", "--arch=sm_90").stdout


def test_the_text_runs_with_the_launch_that_it_names() -> None:
    text = heddle("emit", "gemm", "variant=tiled", "m=5", "n=3", "k=7", "dtype=f64").stdout
    Path("k.ptx").write_text(text)
    launch = re.search(r"grid (\S+), block ([0-9,]+[0-9])(.*)", text)
    assert launch is not None
    generator = np.random.default_rng(1)
    a, b = generator.normal(size=(5, 7)), generator.normal(size=(7, 3))
    np.save("a.npy", a)
    np.save("b.npy", b)
    values = {name: f"i64:{size}" for name, size in re.findall(r", (\w+) (\d+)", launch[3])}
    values |= {"a": "in:a.npy", "b": "in:b.npy", "c": "out:c.npy:f64:5x3"}
    values |= {"alpha": "f64:1", "beta": "f64:0"}
    names = [line.split()[-1] for line in heddle("verify", "k.ptx").stdout.splitlines()[2:]]
    heddle("run", "k.ptx", "--grid", launch[1], "--block", launch[2], *(values[n] for n in names))
    assert np.allclose(np.load("c.npy"), a @ b, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("gem", "Did you mean 'gemm'?"),
        ("gemm a=a.npy", "sizes stand in place"),
        ("gemm m=-1", "a size from 0 up"),
        ("gemm m=9000000000000000000", "cannot have the shape"),
        ("gemm dtype=i32", "i32"),
        ("gemm --arch=sm_1", "--arch: 'sm_1'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words: str, part: str) -> None:
    assert part in refused("emit", *words.split(), "-o", "k.ptx")


def test_an_output_link_that_leads_to_itself_is_refused() -> None:
    Path("loop").symlink_to("missing/../loop")
    assert "symbolic links" in refused("emit", "relu", "-o", "loop")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_a_descriptor_keeps_what_its_file_holds(name: str) -> None:
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run(["heddle", "emit", "relu", "-o", name], stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + heddle("emit", "relu").stdout
