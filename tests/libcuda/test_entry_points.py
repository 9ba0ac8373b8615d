"""The library's names, versions and numbers, against NVIDIA's headers and the manual."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import pytest
from driver_api import ROOT, driver_folder, entries, execute, toolkit_headers

NOT_SUPPORTED = 801


@pytest.fixture(scope="module")
def library(programs: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(driver_folder(programs) / "libcuda.so.1"))


def look_up(library: ctypes.CDLL, name: str, version: int, flags: int = 0) -> tuple[int, int]:
    """The address, or 0, and the status."""
    address, status = ctypes.c_void_p(1), ctypes.c_int(9)
    words = (ctypes.byref(address), version, ctypes.c_uint64(flags), ctypes.byref(status))
    assert library.cuGetProcAddress_v2(name.encode(), *words) == 0
    return address.value or 0, status.value


def declared(*flags: str) -> set[str]:
    """The functions that a program which includes cuda.h is linked with."""
    header = toolkit_headers() / "cuda.h"
    text = subprocess.check_output(["cc", "-E", "-P", *flags, header], text=True)
    return set(re.findall(r"^(?!static).*\bCUresult +(cu\w+) *\(", text, re.MULTILINE))


def test_the_exports_are_the_table_and_nothing_else(programs: Path) -> None:
    library = driver_folder(programs) / "libcuda.so.1"
    exports = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert sorted(exports.split()[2::3]) == sorted(entry.symbol for entry in entries())
    everything = subprocess.check_output(["nm", "-C", library], text=True)
    assert "heddle::cpu::" in everything
    assert "heddle::cuda::" not in everything


def test_the_table_has_each_version_of_each_function_of_the_headers() -> None:
    text = "".join(path.read_text() for path in toolkit_headers().glob("cuda*Typedefs.h"))
    theirs = {
        (name, int(version), bool(stream))
        for name, version, stream in re.findall(r"PFN_(cu\w+?)_v(\d+)(_pt\w\w)?\b", text)
        # A later toolkit has more, and WGL is for Windows.
        if int(version) <= 13000 and "WGL" not in name
    }
    assert {(entry.name, entry.version, entry.is_per_thread) for entry in entries()} == theirs


@pytest.mark.parametrize("flags", [[], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]])
def test_a_call_is_supported_in_the_form_that_the_header_gives(flags: list[str]) -> None:
    symbols = declared(*flags)
    supported = {entry.name for entry in entries() if entry.is_supported}
    assert len(symbols) > 400
    assert [
        e for e in entries() if e.symbol in symbols and (e.name in supported) != e.is_supported
    ] == []
    if "define CUDA_VERSION 13000" in (toolkit_headers() / "cuda.h").read_text():
        assert symbols <= {entry.symbol for entry in entries()}


def test_each_version_is_looked_up_as_its_own_symbol(library: ctypes.CDLL) -> None:
    for entry in entries():
        address = ctypes.cast(library[entry.symbol], ctypes.c_void_p).value
        flags = 2 if entry.is_per_thread else 1
        assert look_up(library, entry.name, entry.version, flags) == (address, 0), entry
        assert look_up(library, entry.name, entry.version - 1, flags)[0] != address, entry


def test_a_look_up_says_why_it_found_nothing(library: ctypes.CDLL) -> None:
    assert look_up(library, "cuMemAlloc_v2", 13000) == (0, 1)
    assert look_up(library, "cuLibraryLoadData", 11080) == (0, 2)
    assert look_up(library, "cuMemAlloc", 13000, 2) == look_up(library, "cuMemAlloc", 3020)
    address = ctypes.byref(ctypes.c_void_p())
    assert library.cuGetProcAddress_v2(b"cuInit", address, 13010, ctypes.c_uint64(0), None) == 1
    assert library.cuGetProcAddress(b"cuNothing", address, 11030, ctypes.c_uint64(0)) == 500


def test_every_constant_is_the_headers() -> None:
    text = (ROOT / "src/libcuda/constants.hpp").read_text()
    enumerations = re.findall(r"^// (\w+)\nenum class \w+ : unsigned {(.*?)}", text, re.M | re.S)
    assert len(enumerations) == text.count("enum class") - 1  # the results have a test of their own
    relations = {"max": ">=", "num_options": ">="}  # a later toolkit has more
    checks = [
        f'_Static_assert({prefix}{name.upper()} {relations.get(name, "==")} {number}, "");'
        for prefix, body in enumerations
        for name, number in re.findall(r"(\w+) = (\d+)", body)
    ]
    Path("constants.c").write_text("\n".join(["#include <cuda.h>", *checks]))
    subprocess.run(["cc", "-fsyntax-only", f"-I{toolkit_headers()}", "constants.c"], check=True)


def test_every_result_has_its_name_and_a_text(library: ctypes.CDLL) -> None:
    header = (toolkit_headers() / "cuda.h").read_text()
    theirs = {
        int(n): name for name, n in re.findall(r"(CUDA_SUCCESS|CUDA_ERROR_\w+) += (\d+)", header)
    }
    ours = {}
    for number in range(1001):
        name, text = ctypes.c_char_p(b"old"), ctypes.c_char_p(b"old")
        result = library.cuGetErrorName(number, ctypes.byref(name))
        assert library.cuGetErrorString(number, ctypes.byref(text)) == result
        assert (result == 0) == bool(text.value) == bool(name.value)
        if name.value:
            ours[number] = name.value.decode()
    assert (
        ours == theirs if "define CUDA_VERSION 13000" in header else ours.items() <= theirs.items()
    )


@pytest.mark.parametrize("word", [0, 8], ids=["null", "stale"])
@pytest.mark.parametrize("has_context", [False, True])
def test_every_entry_point_survives_empty_arguments(has_context: bool, word: int) -> None:
    """In the second run the first argument is a handle that was never given, where it is one."""
    api = (ROOT / "src/libcuda/api.hpp").read_text()
    table = (ROOT / "src/libcuda/entry_points.def").read_text()
    functions = "|".join(re.findall(r"(\w+)\(\w+Handle ", api))
    take_handles = {a + b for a, b in re.findall(rf"\((\w+), (\w*), \d+, (?:{functions}),", table)}
    program = f"""
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
for symbol in {[entry.symbol for entry in entries() if entry.name != "cuInit"]} * 2:
    if {has_context}:
        assert driver.cuInit(0) == driver.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0
    first = {word} if symbol in {take_handles} else 0
    print(symbol, driver[symbol](ctypes.c_void_p(first), *[None] * 11))
"""
    Path("calls.py").write_text(program)
    result = execute("--arch", "sm_90", "--", sys.executable, "calls.py")
    results = {symbol: int(code) for symbol, code in map(str.split, result.stdout.splitlines())}
    refused = [entry.symbol for entry in entries() if not entry.is_supported]
    assert result.stderr.splitlines() == [f"heddle: {name} is not supported" for name in refused]
    assert {name for name in results if results[name] == NOT_SUPPORTED} == {
        *refused,
        "cuGetExportTable",
    }
    assert 999 not in results.values()
    assert results["cuCtxSynchronize"] == (0 if has_context else 3)
    if word or not has_context:
        assert [name for name in take_handles if results[name] == 0] == []


def test_the_manual_lists_just_what_is_supported() -> None:
    section = (ROOT / "docs/driver.md").read_text().partition("## What is supported")[2]
    rows = [line for line in section.partition("\n## ")[0].splitlines() if line.startswith("|")]
    listed = [name for row in rows for name in re.findall(r"`(cu\w+)`", row)]
    assert sorted(listed) == sorted({entry.name for entry in entries() if entry.is_supported})
