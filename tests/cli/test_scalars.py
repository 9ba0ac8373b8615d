"""A scalar reaches the kernel with the right bits, or is refused."""

from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest
from command import heddle, refusal, run


def bits_seen(words: list[str], parameter: str, width: int) -> list[int]:
    """What a kernel gets whose parameters are all declared as `parameter`, with {} for the name."""
    declared = "".join(f", .param {parameter.format(f'p{i}')}" for i in range(len(words)))
    copies = "".join(
        f"ld.param.u{width} %value, [p{i}]; st.global.u64 [%to+{8 * i}], %value;\n"
        for i in range(len(words))
    )
    Path("echo.ptx").write_text(
        f".version 7.0\n.target sm_75\n.address_size 64\n.entry echo(.param .u64 to{declared}) {{\n"
        f".reg .b64 %to, %value; ld.param.u64 %to, [to];\n{copies}ret; }}\n"
    )
    heddle("run", "echo.ptx", f"out:seen.npy:u64:{len(words)}", *words)
    return [int(bits) for bits in np.load("seen.npy")]


@pytest.mark.parametrize("width", [8, 16, 32, 64])
@pytest.mark.parametrize("kind", ["i", "u"])
def test_integers_have_the_whole_range_of_their_type_and_no_more(kind: str, width: int) -> None:
    least = -(1 << width - 1) if kind == "i" else 0
    most = least + (1 << width) - 1
    texts = {str(least): least, str(most): most, "0x7F": 127, "+5": 5, "010": 10, "-0": 0}
    seen = bits_seen([f"{kind}{width}:{text}" for text in texts], f".u{width} {{}}", width)
    assert seen == [value % (1 << width) for value in texts.values()]
    for beyond in (least - 1, most + 1):
        assert f"from {least} to {most}" in refusal("increment", f"{kind}{width}:{beyond}")


@pytest.mark.parametrize("width", [16, 32, 64])
def test_floats_are_those_of_numpy(width: int) -> None:
    texts = ["2.5", "-0", "0.1", "+1e-3", ".5", "65504", "6e-8", "1e-40", "1e-320", "inf", "-inf"]
    parameter = ".b16 {}" if width == 16 else f".f{width} {{}}"
    *seen, nan = bits_seen([f"f{width}:{text}" for text in [*texts, "nan"]], parameter, width)
    floating, unsigned = f"f{width // 8}", f"u{width // 8}"
    assert seen == np.array([float(text) for text in texts], floating).view(unsigned).tolist()
    assert np.isnan(np.array(nan, unsigned).view(floating))


@pytest.mark.parametrize(
    ("name", "infinity"), [("f16", 0x7C00), ("bf16", 0x7F80), ("f32", 0x7F800000)]
)
def test_text_beside_a_tie_is_rounded_once(name: str, infinity: int) -> None:
    """Going by way of the nearest double would turn each of these into the tie itself."""

    def value_of(bits: int) -> Decimal:
        if name == "f16":
            return Decimal(float(np.uint16(bits).view(np.float16)))
        return Decimal(float(np.uint32(bits << 16 if name == "bf16" else bits).view(np.float32)))

    width = 32 if name == "f32" else 16
    others = np.random.default_rng(2).integers(infinity - 1, size=20)
    expected = {}
    with localcontext() as context:
        context.prec = 200
        for low in [0, 1, infinity - 2, *map(int, others)]:
            tie = (value_of(low) + value_of(low + 1)) / 2
            nudge = tie.scaleb(-30)
            expected[f"{name}:{tie - nudge}"] = low
            expected[f"{name}:{tie}"] = low + low % 2
            expected[f"{name}:{tie + nudge}"] = low + 1
            expected[f"{name}:-{tie + nudge}"] = low + 1 + (1 << width - 1)
    # Two bytes are declared as nvcc declares __half.
    parameter = ".f32 {}" if name == "f32" else ".align 2 .b8 {}[2]"
    assert bits_seen(list(expected), parameter, width) == list(expected.values())


@pytest.mark.parametrize(
    "word",
    [
        *["i32:", "i32:1.5", "i32:1e3", "i32:12x", "i32:--1", "u8:0x", "u64:1_000"],
        *["f32:", "f32:2,5", "f32:2.5f", "f32:1e39", "f64:-1e999", "f16:65520", "bf16:3.4e38"],
        *["7", "int:7", "x.npy", "in:", "out:c.npy", "out::f32:4", "inout:y.npy", "inout:a:b:c"],
        *["out:c.npy:float:4", "out:c.npy:f32:", "out:c.npy:f32:4x", "out:c.npy:f32:-4"],
        f"out:c.npy:f32:{2**40}x{2**40}",
    ],
)
def test_a_malformed_argument_is_named(word: str) -> None:
    assert f"argument 2 ({word}): " in refusal("copy", "out:a.npy:u8:1", word, "u32:0")


def test_a_struct_is_passed_by_value() -> None:
    np.save("s.npy", np.array((0x0102, 0x0304, 1.0), ">u2, >u2, >f4"))
    assert bits_seen(["value:s.npy"], ".align 8 .b8 {}[8]", 64) == [0x3F800000_0304_0102]


@pytest.mark.parametrize(
    "name", ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"]
)
def test_an_output_has_the_type_and_shape_asked_for(name: str) -> None:
    kind = {"i": "int", "u": "uint", "f": "float", "b": "uint"}[name[0]]
    array = np.arange(6, dtype=kind + name.lstrip("iubf")).reshape(2, 3)
    np.save("a.npy", array)
    run("copy", "--block=64", "in:a.npy", f"out:b.npy:{name}:2x3", f"u32:{array.nbytes}")
    np.testing.assert_array_equal(np.load("b.npy"), array, strict=True)
