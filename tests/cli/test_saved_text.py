"""Text as people save it gives the clean file's result, and stays text in what Heddle writes."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import heddle, refused

COMMENT = "// café ≥ 😀\n"
HEADER = COMMENT + "#pragma once\n#define FACTOR \\\n  1.5f\n"
SOURCE = f"""{COMMENT}#include "héad er.h"
__global__ void k(float* x) {{  /* é */
  x[threadIdx.x] = FACTOR * threadIdx.x;  {COMMENT}}}
"""
PTX = f"""{COMMENT}.version 7.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 x) {{  /* é */
  .reg .b32 %r; .reg .b64 %d<2>; .reg .f32 %f;
  ld.param.u64 %d0, [x]; mov.u32 %r, %tid.x; mad.wide.u32 %d1, %r, 4, %d0;
  cvt.rn.f32.u32 %f, %r; mul.f32 %f, %f, 1.5;
  st.global.f32 [%d1], %f;  {COMMENT}}}
"""

Saver = Callable[[str], bytes]
SAVERS: dict[str, Saver] = {
    "clean": str.encode,
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: ("\ufeff" + text + "\0").encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Latin-1": lambda text: text.encode().replace("café".encode(), b"caf\xe9"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a last NUL": lambda text: text.encode() + b"\0",
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize(
    ("name", "text", "line"), [("É k.Cu", SOURCE, 4), ("É k.PTX", PTX, 9)], ids=["cu", "ptx"]
)
def test_each_way_of_saving_gives_one_result(saver: str, name: str, text: str, line: int) -> None:
    folder = Path("mes noyaux d'été")
    folder.mkdir()
    (folder / "héad er.h").write_bytes(SAVERS[saver](HEADER))
    (folder / name).write_bytes(SAVERS[saver](text))
    command = ["run", str(folder / name), "out:résultat 1.NPY:f32:4"]
    heddle(*command, "--block", "4")
    assert np.load("résultat 1.NPY").tolist() == [0, 1.5, 3, 4.5]

    report = heddle(*command, "--block", "5", "--device", "check", "--json", status=1)
    (finding,) = json.loads(report.stdout)["findings"]
    assert (Path(finding["file"]).name, finding["line"]) == (name, line)
    assert saver == "Latin-1" or finding["source"].endswith(COMMENT.strip())

    Path("rules").write_bytes(SAVERS[saver]("# é\nkind=out-of-bounds\n"))
    heddle(*command, "--block", "5", "--device", "check", "--suppressions", "rules")


@pytest.mark.parametrize("damage", [b"\x00\xd8a\x00", b"\x00\xdc", b"\x00\xd8", b"a"])
def test_damaged_utf_16_is_refused_at_its_line(damage: bytes) -> None:
    Path("k.ptx").write_bytes("\n\n".encode("utf-16") + damage)
    assert "k.ptx:3: error: the text starts as UTF-16" in refused("verify", "k.ptx")


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_names_and_comments_do_not_reach_generated_code(device: str) -> None:
    name = 'INTRUDER"; *\\ %s {}\t\udcff.ptx'
    text = PTX.replace("café", 'INTRUDER " */ \\').replace("%f", "%INTRUDER")
    text = text.replace("  ld.param", ".loc 1 7 0\nld.param") + '.file 1 "INTRUDER\\"\\012*/"\n'
    Path(name).write_text(text)
    command = ["run", name, "out:x.npy:f32:4", "--json"]
    heddle(*command, "--block", "4", "--device", device, HEDDLE_DUMP_DIR="dump")
    assert np.load("x.npy").tolist() == [0, 1.5, 3, 4.5]
    (code,) = [path for path in Path("dump").iterdir() if path.suffix in (".ll", ".cl")]
    assert "INTRUDER" not in code.read_text()

    report = heddle(*command, "--block", "5", "--device", "check", status=1)
    assert json.loads(report.stdout)["findings"][0]["file"] == 'INTRUDER"\n*/'
    Path(name).write_text(PTX)
    report = heddle(*command, "--block", "5", "--device", "check", status=1)
    assert json.loads(report.stdout)["findings"][0]["file"] == name.replace("\udcff", "\ufffd")
