"""Times `heddle` on large inputs, and on small ones that claim too much.

usage: inputs.py PROGRAMS_FOLDER

A figure is for the whole command: the least time of three runs, and its peak of memory.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"

# A child inherits its parent's peak of memory, so the parent has to be small.
METER = """
import json, resource, subprocess, sys, time
start = time.monotonic()
run = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=60)
mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
seconds = time.monotonic() - start
print(json.dumps([run.returncode, run.stderr.decode(errors="replace"), seconds, mib]))
"""


@dataclass(frozen=True)
class Outcome:
    status: int
    message: str
    seconds: float
    mib: float


def measure(*command: str) -> Outcome:
    return Outcome(*json.loads(subprocess.check_output([sys.executable, "-c", METER, *command])))


def kernel(body: str, before: str = "") -> str:
    registers = ".reg .b32 %r; .reg .b64 %d; .reg .pred %p;"
    return f"{HEAD}{before}\n.entry k(.param .u64 p) {{\n{registers}\n{body}\nret;\n}}\n"


def repeated(pattern: str, count: int) -> str:
    """`#` is the number of each copy, and `^` that of the one before."""
    return "".join(pattern.replace("#", str(i + 1)).replace("^", str(i)) for i in range(count))


def calls(depth: int) -> str:
    chain = repeated(".func f#() { call f^; call f^; ret; }\n", depth)
    body = f"ld.param.u64 %d, [p]; setp.ne.u64 %p, %d, 0; @%p call f{depth};"
    return kernel(body, ".func f0() { trap; }\n" + chain)


def array_file(shape: str, claimed_length: int | None = None) -> str:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}"
    length = (claimed_length or len(header)).to_bytes(4, "little").decode("latin-1")
    return f"\x93NUMPY\x02\x00{length}{header}"


@dataclass(frozen=True)
class Claim:
    name: str
    cause: str  # a pattern; empty where the input is cheap, and so is not refused
    ptx: str = kernel("")
    file: str = "k.ptx"
    argument: str = "null"
    array: str = ""

    def run(self, heddle: str, device: str) -> Outcome:
        """Writes its files in the working folder."""
        Path("k.ptx").write_text(self.ptx)
        Path("a.npy").write_text(self.array, encoding="latin-1")
        with Path("large.ptx").open("w") as large:
            large.truncate(1 << 32)
        return measure(heddle, "run", self.file, "--device", device, self.argument)

    def is_met_by(self, outcome: Outcome) -> bool:
        if not self.cause:
            return outcome.status == 0
        return outcome.status in (1, 2, 3) and re.search(self.cause, outcome.message) is not None


STORE = "mov.u64 %d, x; st.{0}.u8 [%d], 1;"
CLAIMS = [
    Claim("a source of 4 GiB", "limit of 128 MiB", file="large.ptx"),
    Claim("an endless source", "limit of 128 MiB", file="/dev/zero"),
    Claim("10⁵ nested scopes", "nested more than 256", kernel("{" * 10**5 + "}" * 10**5)),
    Claim("10⁵ nested brackets", "nested", kernel("mov.u32 %r, " + "(" * 10**5 + "1;")),
    Claim("10⁵ nested choices", "nested", kernel("mov.u32 %r, " + "1?1:" * 10**5 + "1;")),
    Claim("10⁵ signs", "nested", kernel("mov.u32 %r, " + "-~" * 10**5 + "1;")),
    Claim("2 billion registers", "", kernel(".reg .b32 %x<2147483647>; mov.u32 %x2147483646, 1;")),
    Claim("2³² registers", "up to 2147483647", kernel(".reg .b32 %x<4294967296>;")),
    Claim("an array of 2⁶⁰", "too large", kernel("", ".global .b8 x[1073741824][1073741824];")),
    Claim("a global of 8 TiB", "allocate", kernel("", ".global .b64 x[1099511627776];")),
    Claim("a constant of 1 GiB", "constant memory", kernel("", ".const .b8 x[1073741824];")),
    Claim(
        "1 GiB shared",
        "shared memory",
        kernel(".shared .b8 x[1073741824];" + STORE.format("shared")),
    ),
    Claim(
        "1 GiB local", "local memory", kernel(".local .b8 x[1073741824];" + STORE.format("local"))
    ),
    Claim("a parameter of 1 GiB", "limit", HEAD + ".entry k(.param .b8 p[1073741824]) { ret; }"),
    Claim(
        "10⁹ implied zeros",
        "64 MiB",
        kernel("", repeated(".global .b8 x#[2][1000000] = {{1}, {1}};", 1000)),
    ),
    Claim("2³¹ implied labels", "64 MiB", kernel("t: .branchtargets L<2147483647>;")),
    Claim("2⁶⁰ calls that are never made", "", calls(60)),
    Claim(
        "endless recursion", "stack", kernel("call f;", ".func f() { call f; bar.sync 0; ret; }")
    ),
    Claim("an output of 4 PB", "allocate", argument="out:b.npy:f32:1000000000000000"),
    Claim("a .npy of 4 TB", "promises", argument="in:a.npy", array=array_file("(1000000000000,)")),
    Claim(
        "a .npy header of 4 GiB", "claims", argument="in:a.npy", array=array_file("()", 2**32 - 1)
    ),
    Claim("a .npy header 10⁵ deep", "levels", argument="in:a.npy", array=array_file("(" * 10**5)),
]


def long_texts(programs: Path) -> dict[str, Callable[[int], str]]:
    """Each makes that many copies of something."""
    compiled = "".join(
        path.read_text().partition(".address_size 64")[2]
        for path in sorted((programs.parent / "bench/kernels").glob("*.ptx"))
    )
    names = re.findall(r"\.entry (\w+)|\.extern [^;]* (\w+)\[\]", compiled)
    pattern = re.sub("|".join(rf"\b{a or b}" for a, b in names), r"\g<0>_#", compiled)
    line = "\tmad.lo.s32 \t%r, %r, %r, #;\nL#:\n\tld.global.u32 \t%r, [%d+#];\n\t@%p bra \tL#;\n"
    call = "t#: .callprototype _ (.param .b32 _);\n{ .param .b32 a; call %d, (a), t#; }\n"
    alias = ".func f#() { ret; }\n.func g#();\n.alias g#, f#;\n"
    return {
        "nvcc's PTX of the benchmark's kernels": lambda n: HEAD + repeated(pattern, n),
        "one kernel, with a label in every fourth line": lambda n: kernel(repeated(line, n)),
        "calls through pointers": lambda n: kernel(repeated(call, n)),
        "tiny functions with aliases": lambda n: HEAD + repeated(alias, n),
        "one table of numbers": lambda n: f"{HEAD}.global .u32 x[] = {{{repeated('#, ', n)}0}};",
    }


def print_parsing(programs: Path) -> None:
    print("| `heddle verify` on | 1 MB | 10 MB | MB/s at 10 MB |\n|---|--:|--:|--:|")
    for name, make in long_texts(programs).items():
        cells = []
        for size in (10**6, 10**7):
            count = 1
            for _ in range(4):
                count = max(1, round(count * size / len(make(count))))
            written = Path("k.ptx").write_text(make(count))
            runs = [measure(str(programs / "heddle"), "verify", "k.ptx") for _ in range(3)]
            best = min(runs, key=lambda outcome: outcome.seconds)
            if best.status != 0:
                sys.exit(best.message)
            cells.append(f"{best.seconds * 1e3:.0f} ms, {best.mib:.0f} MiB")
        print(f"| {name} | {' | '.join(cells)} | {written / best.seconds / 1e6:.0f} |", flush=True)


def print_claims(programs: Path) -> None:
    print("| input | answer | ms | MiB |\n|---|---|--:|--:|")
    for claim in CLAIMS:
        runs = [claim.run(str(programs / "heddle"), "cpu") for _ in range(3)]
        best = min(runs, key=lambda outcome: outcome.seconds)
        answer = "refused" if claim.cause else "runs"
        if not claim.is_met_by(best):
            answer = f"UNEXPECTED: status {best.status}, {best.message.strip()}"
        print(
            f"| {claim.name} | {answer} | {best.seconds * 1e3:.0f} | {best.mib:.0f} |", flush=True
        )


def main() -> None:
    programs = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HEDDLE_CACHE_MIB"] = "0"
        print_parsing(programs)
        print()
        print_claims(programs)


if __name__ == "__main__":
    main()
