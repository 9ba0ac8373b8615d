"""Kernels in Triton, and a command that compiles one with no GPU.

usage: triton_kernels.py REQUEST_AS_JSON
"""

# Triton's language has no static types, and only the tests that run this file install it.
# mypy: ignore-errors

import json
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(
    a,
    b,
    c,
    m,
    n,
    k,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    a_by_rows: tl.constexpr,
    b_by_rows: tl.constexpr,
):
    rows = tl.program_id(0) * tile_m + tl.arange(0, tile_m)[:, None]
    columns = tl.program_id(1) * tile_n + tl.arange(0, tile_n)[None, :]
    total = tl.zeros((tile_m, tile_n), c.dtype.element_ty)
    for first in range(0, k, tile_k):
        across = first + tl.arange(0, tile_k)[None, :]
        down = first + tl.arange(0, tile_k)[:, None]
        at_a = rows * k + across if a_by_rows else across * m + rows
        at_b = down * n + columns if b_by_rows else columns * k + down
        x = tl.load(a + at_a, (rows < m) & (across < k), 0.0)
        y = tl.load(b + at_b, (down < k) & (columns < n), 0.0)
        total = tl.dot(x, y, total, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def matmul_by_tensor_maps(
    a,
    b,
    c,
    m,
    n,
    k,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    b_by_rows: tl.constexpr,
    specialises: tl.constexpr,
):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [tile_m, tile_k])
    if b_by_rows:
        right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [tile_k, tile_n])
    else:
        right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [tile_n, tile_k])
    result = tl.make_tensor_descriptor(c, [m, n], [n, 1], [tile_m, tile_n])
    row = tl.program_id(0) * tile_m
    column = tl.program_id(1) * tile_n
    total = tl.zeros((tile_m, tile_n), tl.float32)
    for first in tl.range(0, k, tile_k, warp_specialize=specialises):
        x = left.load([row, first])
        y = right.load([first, column]) if b_by_rows else right.load([column, first]).T
        total = tl.dot(x, y, total)
    result.store([row, column], total.to(c.dtype.element_ty))


@triton.jit
def attention(
    q, k, v, out, length, scale, tile: tl.constexpr, depth: tl.constexpr, by_maps: tl.constexpr
):
    """Causal, with a softmax that is kept up to date from tile to tile."""
    head = tl.program_id(1) * length * depth
    start = tl.program_id(0) * tile
    rows = start + tl.arange(0, tile)[:, None]
    within = head + tl.arange(0, depth)[None, :]
    queries = tl.load(q + rows * depth + within, rows < length, 0.0)
    if by_maps:
        key_map = tl.make_tensor_descriptor(k + head, [length, depth], [depth, 1], [tile, depth])
        value_map = tl.make_tensor_descriptor(v + head, [length, depth], [depth, 1], [tile, depth])
    highest = tl.full((tile,), float("-inf"), tl.float32)
    weight = tl.zeros((tile,), tl.float32)
    total = tl.zeros((tile, depth), tl.float32)
    for first in range(0, start + tile, tile):
        others = first + tl.arange(0, tile)
        if by_maps:
            keys = key_map.load([first, 0])
            values = value_map.load([first, 0])
        else:
            keys = tl.load(k + others[:, None] * depth + within, others[:, None] < length, 0.0)
            values = tl.load(v + others[:, None] * depth + within, others[:, None] < length, 0.0)
        scores = tl.where(others[None, :] <= rows, tl.dot(queries, keys.T) * scale, float("-inf"))
        raised = tl.maximum(highest, tl.max(scores, 1))
        shares = tl.exp(scores - raised[:, None])
        decay = tl.exp(highest - raised)
        weight = weight * decay + tl.sum(shares, 1)
        total = tl.dot(shares.to(values.dtype), values, total * decay[:, None])
        highest = raised
    tl.store(out + rows * depth + within, total / weight[:, None], rows < length)


def main():
    request = json.loads(sys.argv[1])
    kernel = globals()[request["kernel"]]
    types = request["types"]
    signature = dict(zip(kernel.arg_names, types, strict=False))
    signature |= dict.fromkeys(request["constants"], "constexpr")
    # Pointers and sizes are multiples of 16, which lets Triton copy asynchronously.
    aligned = {(i,): [["tt.divisibility", 16]] for i, name in enumerate(types) if name != "fp32"}
    compiled = triton.compile(
        ASTSource(kernel, signature, request["constants"], aligned),
        target=GPUTarget("cuda", request["target"], 32),
        options=request["options"],
    )
    facts = compiled.metadata
    answer = {
        "ptx": compiled.asm["ptx"],
        "warps": facts.num_warps,
        "shared": facts.shared,
        "scratch": facts.global_scratch_size,
    }
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
