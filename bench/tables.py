"""Writes the benchmarks' tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"


def figure(value: float) -> str:
    """Three digits, and no exponent."""
    return f"{value:.3g}" if value < 999 else f"{value:.0f}"


def table(headings: Sequence[str], alignments: str, rows: Iterable[Sequence[str]]) -> str:
    """`alignments` has an `l` or an `r` for each column."""
    rule = "|" + "".join("--:|" if side == "r" else "---|" for side in alignments)
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([first, rule, *rest])


def update_page(parts: Mapping[str, str]) -> None:
    """Puts each part between the page's `<!-- measured: NAME -->` and `<!-- end -->`."""
    page = PAGE.read_text()
    for name, text in parts.items():
        found = re.search(f"<!-- measured: {name} -->(.*?)<!-- end -->", page, re.DOTALL)
        if found is None:
            raise SystemExit(f"{PAGE} has no place for the part '{name}'")
        page = f"{page[: found.start(1)]}\n\n{text}\n\n{page[found.end(1) :]}"
    PAGE.write_text(page)
