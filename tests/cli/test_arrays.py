"""NumPy writes the files, and judges what comes back."""

import io
import resource
import struct
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import KERNELS, refusal, run
from numpy.typing import NDArray

RECORD = [("id", ">i2"), ("at", ">f4", (2, 3)), ("tag", "S3"), ("in", [("z", ">c8"), ("b", "?")])]
TYPES: list[Any] = [
    *["?", "i1", "u1", "<i2", ">u2", ">i4", "<u8", "<f2", ">f2", "<f4", ">f4", ">f8"],
    *["<c8", ">c8", ">c16", "S5", ">U3", "V2", ">M8[ns]"],
    RECORD,
    np.dtype([("flag", "u1"), ("value", ">f8")], align=True),
    [(("a title", 'it\'s "é"'), ">u4")],
]


def random_array(dtype: Any, shape: tuple[int, ...] = (3, 4, 5)) -> NDArray[Any]:
    """Of random bytes that make no NaN, and with no padding set, since NumPy may not copy it."""
    array = np.zeros(shape, dtype)
    if array.dtype.names:
        for name in array.dtype.names:
            array[name] = random_array(array[name].dtype, array[name].shape)
    else:
        data = np.random.default_rng(1).integers(
            2 if array.dtype == bool else 120, size=array.nbytes
        )
        array[...] = data.astype(np.uint8).view(array.dtype).reshape(shape)
    return array


def assert_arrives(array: NDArray[Any]) -> None:
    """Checks what a kernel sees of a.npy, and what is saved of it."""
    expected = np.zeros(array.shape, array.dtype.newbyteorder("<"))
    expected[...] = array
    size = array.nbytes
    run(
        *("copy", "--grid", str(size // 64 + 1), "--block", "64"),
        *("inout:a.npy:same.npy", f"out:seen.npy:u8:{size}", f"u32:{size}"),
    )
    assert np.load("seen.npy").tobytes() == expected.tobytes()
    same = np.load("same.npy", max_header_size=1 << 20)
    assert (same.dtype, same.shape) == (expected.dtype, expected.shape)
    assert Path("same.npy").read_bytes().endswith(expected.tobytes())


def npy_file(header: str, data: bytes = b"") -> bytes:
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header.encode() + data


def header_of(descr: str = "'<f4'", order: str = "False", shape: str = "(2,)") -> str:
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}"


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_arrive_little_endian_in_c_order(dtype: Any, order: Any) -> None:
    array = np.zeros((3, 4, 5), dtype, order=order)
    array[...] = random_array(dtype)
    np.save("a.npy", array)
    assert_arrives(array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (7, 1), (2, 3, 1, 4, 2)], ids=str)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_and_rank_is_read(shape: tuple[int, ...], version: int) -> None:
    array = random_array(">f4", shape).T
    write_array: Any = np.lib.format.write_array  # typed in only some versions
    with open("a.npy", "wb") as file:
        write_array(file, array, version=(version, 0))
    assert_arrives(array)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("names", [["λ"], [f"field {i}" for i in range(4000)]], ids=["3", "2"])
def test_fields_that_need_a_later_version_are_saved_in_it(names: list[str]) -> None:
    array = random_array([(name, ">i2") for name in names], (2,))
    np.save("a.npy", array)
    assert_arrives(array)


def test_a_header_from_another_writer_is_read() -> None:
    header = '{"shape":(2L,3L),"fortran_order":True,\r\n"descr":"=u2"}'
    Path("a.npy").write_bytes(npy_file(header, bytes(range(12))))
    assert_arrives(np.frombuffer(bytes(range(12)), "<u2").reshape((2, 3), order="F"))


def test_an_array_may_come_and_go_through_pipes() -> None:
    file = io.BytesIO()
    np.save(file, np.arange(1 << 19, dtype=np.uint32) + 5)
    command = ["heddle", "run", KERNELS, "--kernel=increment", "inout:/dev/fd/0:/dev/fd/1"]
    output = subprocess.run(command, input=file.getvalue(), capture_output=True, check=True).stdout
    assert np.array_equal(np.load(io.BytesIO(output)), [6, *range(6, 5 + (1 << 19))])


@pytest.mark.parametrize("dtype", [object, [("x", "f4"), ("name", object)]], ids=str)
def test_objects_are_refused(dtype: Any) -> None:
    np.save("a.npy", np.zeros(3, dtype))
    assert "a.npy: error: the array holds Python objects" in refusal("increment", "in:a.npy")


def test_an_archive_is_refused() -> None:
    np.savez("a.npz", x=np.zeros(3))
    assert "zip archive" in refusal("increment", "in:a.npz")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the file is empty"),
        (b"1.0, 2.0, 3.0\n", "not a .npy file"),
        (b"\x93NUMPY\x04\x00", "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "claims 4294967295 bytes"),
        (npy_file(header_of(), bytes(7)), "promises 8 bytes of data, but the file holds 7"),
        (npy_file(header_of(), bytes(9)), "promises 8 bytes of data, but the file holds 9"),
        (npy_file(header_of(shape=f"({2**32}, {2**32})")), "larger than any memory"),
        (npy_file(header_of(shape=f"({2**64},)")), "below 2^64"),
        (npy_file(header_of(shape="(-1,)")), "negative"),
        (npy_file(header_of(shape="('2',)")), "not a whole number"),
        (npy_file(header_of(shape="2")), "not a tuple"),
        (npy_file(header_of(shape="(" * 100_000)), "levels of brackets"),
        (npy_file(header_of(descr="'<f3'")), "'<f3' is not a type"),
        (npy_file(header_of(descr="''")), "'' is not a type"),
        (npy_file(header_of(descr="[('x',)]")), "a field is not"),
        (npy_file(header_of(descr=f"[('x', '<f8', ({2**61},))]")), "too large"),
        (npy_file(header_of(order="0")), "neither True nor False"),
        (npy_file(header_of().replace("shape", "sharp")), "no 'shape'"),
        (npy_file("{'descr': '<f4\\"), "closing quote"),
        (npy_file("[]"), "not a dictionary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_its_cause(contents: bytes, cause: str) -> None:
    Path("a.npy").write_bytes(contents)
    message = refusal("increment", "inout:a.npy:b.npy")
    assert message.startswith("a.npy: error: ")
    assert cause in message


def test_a_file_cut_anywhere_is_refused() -> None:
    whole = npy_file(header_of(), bytes(8))
    for length in range(0, len(whole), 3):
        Path("a.npy").write_bytes(whole[:length])
        assert refusal("increment", "in:a.npy").startswith("a.npy: error: ")


@pytest.mark.parametrize("path", ["a.npy", "/dev/fd/0"])
def test_memory_that_a_header_claims_is_not_allocated(path: str) -> None:
    contents = npy_file(header_of(shape=f"({2**31},)"), bytes(8))
    Path("a.npy").write_bytes(contents)
    result = subprocess.run(
        ["heddle", "run", KERNELS, "--device=cpu", "--interpret", "--kernel=stray", f"in:{path}"],
        input=contents,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert result.returncode == 2
    assert b"promises 8589934592 bytes of data, but the file holds 8" in result.stderr
