"""Writes kernels of several kinds and any length. As in nvcc's PTX, few registers are set twice.

Every result reaches the output, and few instructions repeat, so a compiler can drop next to none.
"""

import random
from collections.abc import Callable

LIVE_VALUES = 8
BLOCK = 256  # threads, each of which needs `WORDS` floats in both buffers
WORDS = 4096


class Writer:
    def __init__(self) -> None:
        self.random = random.Random(1)
        self.lines: list[str] = []
        self.instructions = 0
        self.names = 0
        self.live = [
            self.value("ld.global.f32", f"[%in+{4 * BLOCK * i}]") for i in range(LIVE_VALUES)
        ]

    def emit(self, instruction: str) -> None:
        self.lines.append(f"  {instruction};")
        self.instructions += 1

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def value(self, opcode: str, *operands: str, prefix: str = "%f") -> str:
        name = self.fresh(prefix)
        self.emit(f"{opcode} {name}, {', '.join(operands)}")
        return name

    def any_live(self) -> str:
        return self.random.choice(self.live)

    def constant(self) -> str:
        """From 0.25 to 0.5."""
        return f"0f{0x3E800000 + self.random.getrandbits(23):08X}"

    def mix(self, value: str) -> None:
        """Replaces the oldest live value by one that depends on it and on `value`."""
        self.live = [*self.live[1:], self.value("fma.rn.f32", self.live[0], self.constant(), value)]

    def update(self, name: str) -> None:
        self.emit(f"fma.rn.f32 {name}, {name}, {self.constant()}, {self.any_live()}")


def arithmetic(kernel: Writer) -> None:
    opcode = kernel.random.choice(["add.f32", "sub.f32", "mul.f32", "min.f32", "max.f32"])
    kernel.mix(kernel.value(opcode, kernel.live[-1], kernel.random.choice(kernel.live[:-1])))


def memory(kernel: Writer) -> None:
    """Two loads and a store, each in a row whose distance is known only at run time."""

    def row(buffer: str) -> str:
        index = kernel.value("mul.lo.s32", "%n", str(kernel.random.randrange(WORDS)), prefix="%r")
        return "[" + kernel.value("mad.wide.s32", index, "4", buffer, prefix="%d") + "]"

    for _ in range(2):
        kernel.mix(kernel.value("ld.global.f32", row("%in")))
    kernel.emit(f"st.global.f32 {row('%out')}, {kernel.any_live()}")


def branches(kernel: Writer) -> None:
    """An `if` and an `else`, on the data."""
    otherwise, end = kernel.fresh("else"), kernel.fresh("end")
    result = kernel.value("mov.f32", kernel.any_live())
    condition = kernel.value("setp.lt.f32", kernel.live[-1], kernel.live[-2], prefix="%p")
    kernel.emit(f"@{condition} bra {otherwise}")
    for label in (otherwise, end):
        for _ in range(4):
            kernel.update(result)
        if label == otherwise:
            kernel.emit(f"bra.uni {end}")
        kernel.lines.append(f"{label}:")
    kernel.mix(result)


def loops(kernel: Writer) -> None:
    """With as many turns for every thread, or, in one loop of four, with a number for each."""
    top = kernel.fresh("top")
    result = kernel.value("mov.f32", kernel.any_live())
    source = "%t" if kernel.random.randrange(4) == 0 else "%n"
    turns = kernel.value("and.b32", source, str(kernel.random.randrange(1, 8)), prefix="%r")
    kernel.lines.append(f"{top}:")
    for _ in range(12):
        kernel.update(result)
    kernel.emit(f"add.s32 {turns}, {turns}, -1")
    kernel.emit(f"@{kernel.value('setp.ge.s32', turns, '0', prefix='%p')} bra {top}")
    kernel.mix(result)


def barriers(kernel: Writer) -> None:
    """Threads pass values along through shared memory, with all the live ones kept across."""
    kernel.emit(f"st.shared.f32 [%slot], {kernel.any_live()}")
    kernel.emit("bar.sync 0")
    for _ in range(4):
        kernel.mix(kernel.value("ld.shared.f32", f"[%slot+{4 * kernel.random.randrange(1, 32)}]"))
    kernel.emit("bar.sync 0")
    for _ in range(10):
        arithmetic(kernel)


KINDS: dict[str, Callable[[Writer], None]] = {
    kind.__name__: kind for kind in (arithmetic, memory, branches, loops, barriers)
}

PROLOGUE = f"""\
  .shared .align 4 .f32 tile[{BLOCK + 32}];
  ld.param.u64 %in, [in];
  ld.param.u64 %out, [out];
  ld.param.u32 %n, [n];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %in, %t, 4, %in;
  mad.wide.u32 %out, %t, 4, %out;
  mov.u32 %slot, tile;
  mad.lo.u32 %slot, %t, 4, %slot;
  st.shared.f32 [%slot+128], 0f00000000;
  bar.sync 0;"""


def generate(kind: str, instructions: int) -> str:
    """A kernel `generated(in, out, n)` of about that length, for one block, with n = `BLOCK`."""
    kernel = Writer()
    while kernel.instructions < instructions - PROLOGUE.count("\n") - LIVE_VALUES:
        KINDS[kind](kernel)
    for i, value in enumerate(kernel.live):
        kernel.emit(f"st.global.f32 [%out+{4 * BLOCK * i}], {value}")
    count = kernel.names + 1
    return "\n".join(
        [
            ".version 7.0\n.target sm_75\n.address_size 64",
            ".visible .entry generated(.param .u64 in, .param .u64 out, .param .u32 n) {",
            f"  .reg .f32 %f<{count}>;\n  .reg .pred %p<{count}>;",
            f"  .reg .b32 %r<{count}>, %t, %n, %slot;\n  .reg .b64 %d<{count}>, %in, %out;",
            PROLOGUE,
            *kernel.lines,
            "  ret;\n}\n",
        ]
    )
