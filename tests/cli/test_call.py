"""`heddle call`, against NumPy."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import heddle, refused
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]


def random(*shape: int, dtype: str = "f4") -> Array:
    generator = np.random.default_rng(shape)
    real, imaginary = generator.normal(size=(2, *shape)) * 3
    return np.asarray(real + 1j * imaginary if "c" in dtype else real).astype(dtype)


def words_for(keys: dict[str, Any]) -> list[str]:
    words = []
    for key, value in keys.items():
        if isinstance(value, np.ndarray):
            np.save(f"{key}.npy", value)
        words.append(f"{key}={key}.npy" if isinstance(value, np.ndarray) else f"{key}={value}")
    return words


def call(operation: str, *options: str, **keys: Any) -> Array:
    result = heddle("call", operation, *words_for(keys), "-o", "result.npy", *options)
    assert (result.stdout, result.stderr) == ("", "")
    return np.asarray(np.load("result.npy"))


def assert_close(found: Array, wanted: Any, dtype: str, tolerance: float = 2e-6) -> None:
    assert (found.dtype, found.shape) == (np.dtype(dtype), np.shape(wanted))
    assert np.all(np.abs(found - wanted) <= tolerance * np.max(np.abs(wanted), initial=0))


def log_softmax(x: Array, axis: int = -1) -> Any:
    return x - np.log(np.exp(x).sum(axis=axis, keepdims=True))


def windows(x: Array, fill: float) -> Array:
    """For kernel=3,2 stride=2,1 padding=1."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill)
    return sliding_window_view(sliding_window_view(padded, 3, axis=2), 2, axis=3)[:, :, ::2]


POOL = {"kernel": "3,2", "stride": "2,1", "padding": 1}

# The keys besides x, the types of x and of the result, and the answer.
CASES: dict[str, tuple[dict[str, Any], str, str, Callable[[Array], Any]]] = {
    "sum": ({}, "f4", "f4", np.sum),
    "min": ({"axis": 0}, "i4", "i4", lambda x: x.min(axis=0)),
    "max": ({"axis": -1}, "f2", "f2", lambda x: x.max(axis=-1)),
    "mean": ({"axis": 2}, "f8", "f8", lambda x: x.mean(axis=2)),
    "std": ({"axis": 1, "ddof": 1}, "f4", "f4", lambda x: x.std(axis=1, ddof=1)),
    "argmin": ({}, "f4", "i8", np.argmin),
    "argmax": ({"axis": 3}, "f4", "i8", lambda x: x.argmax(axis=3)),
    "relu": ({}, "f4", "f4", lambda x: np.maximum(x, 0)),
    "sigmoid": ({}, "f4", "f4", lambda x: 1 / (1 + np.exp(-x))),
    "tanh": ({}, "f4", "f4", np.tanh),
    "gelu": ({}, "f4", "f4", lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2))),
    "silu": ({}, "f4", "f4", lambda x: x / (1 + np.exp(-x))),
    "softmax": ({}, "f4", "f4", lambda x: np.exp(log_softmax(x))),
    "log_softmax": ({"axis": 1}, "f4", "f4", lambda x: log_softmax(x, 1)),
    "max_pool2d": (POOL, "f4", "f4", lambda x: windows(x, -np.inf).max(axis=(4, 5))),
    "avg_pool2d": (POOL, "f4", "f4", lambda x: windows(x, 0).mean(axis=(4, 5))),
    "fft": ({}, "c8", "c8", np.fft.fft),
    "ifft": ({}, "c16", "c16", np.fft.ifft),
    "rfft": ({}, "f4", "c8", np.fft.rfft),
    "irfft": ({"n": 7}, "c8", "f4", lambda x: np.fft.irfft(x, 7)),
    "fft2": ({}, "c8", "c8", np.fft.fft2),
    "ifft2": ({}, "c8", "c8", np.fft.ifft2),
    "fftn": ({}, "c8", "c8", np.fft.fftn),
    "ifftn": ({}, "c8", "c8", np.fft.ifftn),
}


@pytest.mark.parametrize("operation", CASES)
def test_an_operation_agrees_with_numpy(operation: str) -> None:
    keys, source, target, answer = CASES[operation]
    x = random(3, 4, 4, dtype=source) if "fft" in operation else random(2, 3, 7, 5, dtype=source)
    wanted = answer(x.astype("c16" if "c" in source else "f8"))
    assert_close(call(operation, x=x, **keys), wanted, target)


def test_gemm_follows_blas() -> None:
    a, b, c = random(5, 7), random(7, 3), random(5, 3)
    assert_close(call("gemm", a=a, b=b), a @ b, "f4")
    assert_close(call("gemm", c=c * np.nan, b=b, a=a), a @ b, "f4")
    found = call("gemm", a=a.T, b=b.T, c=c, alpha=-2, beta=0.5, trans_a=1, trans_b=1)
    assert_close(found, -2 * a @ b + 0.5 * c, "f4")
    assert np.array_equal(np.load("c.npy"), c)
    a, b = random(2, 5, 7), random(2, 7, 3)
    assert_close(call("gemm", "--device=check", a=a, b=b, variant="tiled"), a @ b, "f4")


def test_repeating_restores_what_is_updated_and_reports_the_times() -> None:
    x, y = random(100), random(1, 100)[0]
    words = ["call", "axpy", *words_for({"x": x, "y": y}), "alpha=2.5", "-o", "r.npy"]
    report = json.loads(heddle(*words, "variant=gpu", "--repeat=3", "--json").stdout)
    assert_close(np.load("r.npy"), 2.5 * x + y, "f4")
    assert [report[key] for key in ("device", "variant", "launches")] == ["cpu", "gpu", 3]
    assert 0 < report["min_ms"] <= report["kernel_ms"] <= report["max_ms"]
    assert report["compile_ms"] > 0
    assert "the median of 2" in heddle(*words, "variant=gpu", "--repeat=2").stdout


@pytest.mark.parametrize(
    "x",
    [np.asfortranarray(random(3, 4, 5)), random(7, dtype=">f4"), random(), random(3, 0, 2)],
    ids=["fortran", "big-endian", "0-d", "empty"],
)
def test_odd_arrays_keep_their_shape(x: Array) -> None:
    assert_close(call("relu", x=x), np.maximum(x, 0), "f4", 0)
    assert_close(call("sum", x=x), x.sum(dtype="f8"), "f4", 1e-5)


@pytest.mark.parametrize(
    ("operation", "source"),
    [("fft", "f2"), ("fft", "f4"), ("fft", ">c8"), ("ifft", "i2"), ("ifft", "?"), ("rfft", "u1")],
)
def test_transforms_promote_as_numpy_does(operation: str, source: str) -> None:
    x = np.asfortranarray(np.abs(random(3, 4, 4)).astype(source))
    target = "c8" if source in ("f2", "f4", ">c8") else "c16"
    assert_close(call(operation, x=x), getattr(np.fft, operation)(x.tolist()), target)


def test_dtype_converts_and_gives_bfloat16() -> None:
    assert_close(call("mean", x=np.arange(6), dtype="f64"), 2.5, "f8", 0)
    # Ties go to the even neighbour.
    x = np.array([1 + 2**-8, 1 + 3 * 2**-8, -2, 3e38], "f4")
    bits = np.array([0x3F80, 0x3F82, 0, 0x7F62], "u2")
    assert_close(call("relu", x=x, dtype="bf16"), (bits.astype("u4") << 16).view("f4"), "f4", 0)
    given = np.array([0x3F80, 0x3F82, 0xC000, 0x7F62], "u2")
    assert_close(call("relu", x=given, dtype="bf16"), bits, "u2", 0)
    assert_close(call("relu", x=given.view("V2")), bits, "u2", 0)


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("sofmax x=m.npy", ["Did you mean 'softmax'?"]),
        ("sum x=m.npy axes=0", ["Did you mean 'axis'?"]),
        ("gemm a=s.npy b=s.npy variant=niave", ["Did you mean 'naive'?"]),
        ("relu x=m.npy dtype=f33", ["no type 'f33'"]),
        ("relu m.npy", ["not KEY=VALUE", "keys are: x"]),
        ("relu", ["'x' is missing"]),
        ("relu x=", ["no value"]),
        ("relu x=m.npy x=s.npy", ["twice"]),
        ("relu x=m.npy out=m.npy", ["-o"]),
        ("relu x=absent.npy", ["absent.npy: error"]),
        ("relu x=z.npy", ["z.npy: error", "complex"]),
        ("relu x=text.npy", ["text.npy: error", "'<U1'"]),
        ("sum x=m.npy dtype=i32", ["of f32, not of i32"]),
        ("sum x=m.npy axis=2", ["[2, 3]", "no axis 2"]),
        ("sum x=m.npy axis=0.5", ["axis: '0.5'"]),
        ("axpy x=m.npy", ["'y' is missing"]),
        ("axpy x=m.npy y=s.npy", ["[2, 3]", "[3, 3]"]),
        ("gemm a=m.npy b=m.npy", ["[2, 3]"]),
        ("gemm a=m.npy b=s.npy beta=1", ["'c' is missing"]),
        ("gemm a=m.npy b=s.npy trans_b=2", ["0 or 1"]),
        ("gemm a=m.npy b=s.npy alpha=two", ["alpha: 'two'"]),
        ("gemm a=m.npy b=s.npy epilogue=relu", ["C++"]),
        ("max_pool2d x=m.npy kernel=2,", ["kernel: ''"]),
        ("map", ["C++"]),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words: str, parts: list[str]) -> None:
    words_for({"m": random(2, 3), "s": random(3, 3), "z": random(2, dtype="c8")})
    np.save("text.npy", np.array(["a"]))
    Path("old.npy").write_text("precious")
    message = refused("call", *words.split(), "-o", "old.npy")
    for part in parts:
        assert part in message


def test_the_help_lists_operations_and_their_keys() -> None:
    lines = [" ".join(line.split()) for line in heddle("call", "--help").stdout.splitlines()]
    assert {"gemm", "axpy", *CASES} <= {line.split(" ")[0] for line in lines}
    assert "std x [axis ddof]" in lines
    assert "a is given as k by m; 0 by default" in heddle("call", "gemm", "--help").stdout
    assert " m n k batch [alpha " in heddle("emit", "--help").stdout
