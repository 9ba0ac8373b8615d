"""Writes the benchmarks' tables."""

import re
from collections.abc import Iterable, Mapping, Sequence


def figure(value: float) -> str:
    """Three digits, and no exponent."""
    return f"{value:.3g}" if value < 999 else f"{value:.0f}"


def table(headings: Sequence[str], alignments: str, rows: Iterable[Sequence[str]]) -> str:
    """`alignments` has an `l` or an `r` for each column."""
    rule = "|" + "".join("--:|" if side == "r" else "---|" for side in alignments)
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (headings, *rows))
    return "\n".join([first, rule, *rest])


def replace_parts(page: str, parts: Mapping[str, str]) -> str:
    """Puts each part between the page's `<!-- measured: NAME -->` and `<!-- end -->`."""
    for name, text in parts.items():
        found = re.search(f"<!-- measured: {name} -->(.*?)<!-- end -->", page, re.DOTALL)
        if found is None:
            raise SystemExit(f"the page has no place for the part '{name}'")
        page = f"{page[: found.start(1)]}\n\n{text}\n\n{page[found.end(1) :]}"
    return page
