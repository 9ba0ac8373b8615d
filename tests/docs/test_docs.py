"""The manual's code compiles, its programs run, and its links lead somewhere."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
# What C++ does not allow inside a function.
OUTER = re.compile(r"^(#include[^\n]*|struct [^\n]*;|void \w+\(.*?^\})$", re.MULTILINE | re.DOTALL)

# What a fragment of host code may use without declaring it.
COMMON = """
#include <iostream>
#include <heddle/heddle.hpp>
#include <heddle/tiles.hpp>
using namespace heddle;
extern Device device;
extern Stream stream, compute, transfer;
extern Buffer<float> a, b, c, x, y, out, bias, totals, product, matrix, data, state;
extern std::vector<float> host_x, host_y;
extern std::string text;
extern int n;
extern Kernel<int, float*> kernel;
extern Kernel<int, float*, float*> forward, backward;
extern ops::Operation gemm;
void saxpy(Val<int>, Val<float>, Ptr<const float>, Ptr<float>);
void sgemm(Ptr<float>);
void use(auto&&) {}
"""

# The further variables of a fragment, by some text of it.
SURROUNDINGS = {
    "x * scale": "float scale",
    "Packed<Half>>(x)": "Ptr<const Half> x, Ptr<Packed<Half>> y, Val<int> i",
    "shuffle_xor(sum": "Val<float> x",
    "while_loop(": "Val<int> x, Val<int> y, Val<int> i, Val<int> n, Val<int> width, "
    "Val<int> height, Ptr<int> p, Var<float> error, float limit",
    "lop3.b32": "Val<unsigned> a, Val<unsigned> b, Val<unsigned> c",
    "Pipeline pipeline": "Val<bool> is_producer, Val<bool> is_consumer, Val<int> turns, "
    "Val<int> row, MappedTensor tensor, int bytes, SharedTile<Half> (*tile)(Val<int>)",
    "native_handle()": "void (*ncclAllReduce)(const void*, void*, std::size_t, int, int, int, "
    "CUstream_st*), int ncclFloat, int ncclSum, int communicator",
}


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start(2)) + 1, found[1], found[2])
        for found in FENCE.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
CPP = [block for block in BLOCKS if block.language == "cpp"]
PROGRAMS = [block for block in CPP if "int main(" in block.text]


def wrapped(block: Block, number: int) -> str:
    text = block.text.replace("{ ... }", "{}").replace(", ...)", ", [] {})")
    text = re.sub(r".*// errors:.*", "", text)
    outer = [part for part in OUTER.findall(text) if not part.startswith("#")]
    includes = [part for part in OUTER.findall(text) if part.startswith("#")]
    inner = OUTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    variables = ", ".join(names for sign, names in SURROUNDINGS.items() if sign in text)
    place = f'#line {block.line} "{block.page.name}"'
    function = [f"void fragment({variables}) {{", place, inner, "}"]
    return "\n".join([*includes, f"namespace block_{number} {{", place, *outer, *function, "}\n"])


def run(*words: str | Path) -> None:
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_fragment_compiles(compiler: str) -> None:
    fragments = [wrapped(block, i) for i, block in enumerate(CPP) if block not in PROGRAMS]
    assert len(fragments) > 20
    cuda_types = "using cudaStream_t = struct CUstream_st*;\n"
    Path("fragments.cpp").write_text(COMMON + cuda_types + "".join(fragments))
    run(compiler, "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}/include", "fragments.cpp")


@pytest.mark.parametrize("block", PROGRAMS, ids=str)
def test_each_program_runs(block: Block, compiler: str, programs: Path) -> None:
    Path("main.cpp").write_text(block.text)
    libraries = programs.parent / "lib"
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lheddle"]
    run(compiler, "-std=c++20", f"-I{ROOT}/include", "main.cpp", *linking)
    for device in ("cpu", "check"):
        run("env", f"HEDDLE_DEVICE={device}", "./a.out")


@pytest.mark.parametrize("block", [each for each in BLOCKS if each.language == "cuda"], ids=str)
def test_each_cuda_kernel_compiles(block: Block) -> None:
    Path("kernel.cu").write_text(block.text)
    run("heddle", "compile", "kernel.cu", "-o", "kernel.ptx")
    assert ".entry" in Path("kernel.ptx").read_text()


def anchors_of(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page: Path) -> None:
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
