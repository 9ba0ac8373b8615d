"""Draws ratios as bars on a logarithmic axis, in SVG that reads on a light page or a dark one."""

import math
import statistics
from collections.abc import Mapping
from html import escape

WIDTH, PLOT_LEFT, PLOT_RIGHT, TOP, ROW = 760, 230, 740, 78, 22
LABEL_ROOM = 0.35  # in doublings, beyond the longest bar each way
FASTER, SLOWER, FAINT, INK = "#3b78b5", "#d9822b", "#d8dde3", "#1f2328"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f"<text x='{x:.1f}' y='{y}' {attributes}>{escape(words)}</text>"


def chart(ratios: Mapping[str, float], caption: str) -> str:
    """`ratios` are by title. The picture has its own background, since a page's is not known."""
    doublings = [math.log2(ratio) for ratio in ratios.values()]
    low, high = min(0, *doublings) - LABEL_ROOM, max(1, *doublings) + LABEL_ROOM
    bottom = TOP + ROW * len(ratios)

    def place(ratio: float) -> float:
        return PLOT_LEFT + (math.log2(ratio) - low) / (high - low) * (PLOT_RIGHT - PLOT_LEFT)

    def upright(ratio: float, label: str, label_y: int, attributes: str) -> str:
        line = f"<path d='M{place(ratio):.1f} {TOP - 4}V{bottom + 4}' {attributes}/>"
        return line + text(place(ratio), label_y, label, "text-anchor='middle'")

    title = "Heddle's speed over the faster OpenCL runtime"
    parts = [
        text(14, 26, title, "font-size='16' font-weight='bold'"),
        text(14, 46, caption, "fill='#59636e'"),
    ]
    for doubling in range(math.ceil(low), math.floor(high) + 1):
        stroke = f"stroke='{FAINT if doubling else INK}'"
        parts.append(upright(2**doubling, f"{2**doubling:g}×", bottom + 20, stroke))
    mean = statistics.geometric_mean(ratios.values())
    dashed = "stroke='#59636e' stroke-dasharray='4 3'"
    parts.append(upright(mean, f"geometric mean {mean:.2f}×", TOP - 10, dashed))

    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = TOP + ROW * row
        left, right = sorted((place(1), place(ratio)))
        colour = FASTER if ratio >= 1 else SLOWER
        parts += [
            text(PLOT_LEFT - 8, y + 15, name, "text-anchor='end'"),
            f"<rect x='{left:.1f}' y='{y + 3}' width='{right - left:.1f}' height='16' "
            f"fill='{colour}'/>",
            f"<rect x='{right + 2:.1f}' y='{y + 3}' width='46' height='16' fill='white'/>",
            text(right + 5, y + 15, f"{ratio:.2f}×"),
        ]
    return "\n".join(
        [
            f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{bottom + 34}' "
            f"viewBox='0 0 {WIDTH} {bottom + 34}' font-family='sans-serif' font-size='13' "
            f"fill='{INK}'>",
            "<rect width='100%' height='100%' rx='6' fill='white'/>",
            *parts,
            "</svg>\n",
        ]
    )
