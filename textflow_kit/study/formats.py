"""Tables for a terminal, a page, a paper or a spreadsheet. In each, a cell stays text."""

import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple

import pandas as pd

from textflow_kit.transcript import printable

_FIGURE = re.compile(r"[-+$]?\d.*|-|unknown")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}


class Section(NamedTuple):
    title: str
    table: pd.DataFrame  # of text


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _cells(table: pd.DataFrame, quote: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The header and rows, padded to line up, and which columns hold figures."""
    header = [str(name).replace("_", " ") for name in table.columns]
    rows = [[str(cell) for cell in row] for row in table.itertuples(index=False)]
    figures = [all(_FIGURE.fullmatch(row[at]) for row in rows) for at in range(len(header))]
    rows = [[quote(_one_line(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = [
        [
            cell.rjust(width) if figure else cell.ljust(width)
            for cell, width, figure in zip(row, widths, figures, strict=True)
        ]
        for row in rows
    ]
    return padded, figures


def text(sections: list[Section], notes: list[str]) -> str:
    parts = []
    for title, table in sections:
        (header, *rows), _ = _cells(table, str)
        lines = [header, ["-" * len(cell) for cell in header], *rows]
        parts.append("\n".join([_one_line(title), *("  ".join(line).rstrip() for line in lines)]))
    return "\n\n".join([*parts, "\n".join(map(_one_line, notes))]).rstrip()


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis. The colon of a URL would make it a link.
    return re.sub(r"([\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//))", r"\\\1", text)


def markdown(sections: list[Section], notes: list[str]) -> str:
    parts = []
    for title, table in sections:
        (header, *rows), figures = _cells(table, _markdown_text)
        rule = [
            "-" * max(2, len(c) - 1) + ":-"[not f] for c, f in zip(header, figures, strict=True)
        ]
        lines = (f"| {' | '.join(line)} |" for line in [header, rule, *rows])
        parts += [f"### {_markdown_text(_one_line(title))}", "\n".join(lines)]
    return "\n\n".join([*parts, "\n".join(f"- {_markdown_text(_one_line(n))}" for n in notes)])


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text).replace("--", "-{}-")


def latex(sections: list[Section], notes: list[str]) -> str:
    parts = [r"% Needs \usepackage{booktabs}."]
    for title, table in sections:
        cells, figures = _cells(table, _latex_text)
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        lines = [
            r"\begin{table}\centering",
            rf"\caption{{{_latex_text(_one_line(title))}}}",
            rf"\begin{{tabular}}{{{''.join('r' if figure else 'l' for figure in figures)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        parts.append("\n".join(lines))
    return "\n\n".join([*parts, *(_latex_text(_one_line(note)) for note in notes)])


def html(sections: list[Section], notes: list[str]) -> str:
    parts = []
    for title, table in sections:
        (header, *rows), figures = _cells(table, escape)
        sides = [f'style="text-align:{"right" if figure else "left"}"' for figure in figures]
        head, *body = (
            "".join(
                f"<{tag} {side}>{c.strip()}</{tag}>" for c, side in zip(row, sides, strict=True)
            )
            for tag, row in [("th", header), *(("td", row) for row in rows)]
        )
        parts.append(
            f"<p><b>{escape(title)}</b></p><table><thead><tr>{head}</tr></thead>"
            f"<tbody>{''.join(f'<tr>{row}</tr>' for row in body)}</tbody></table>"
        )
    parts.append(f"<p><small>{'<br>'.join(map(escape, notes))}</small></p>")
    # The classes keep MathJax from reading what stands between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def safe(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return printable("'" + cell if re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell)

    cells = table.astype(object).apply(lambda column: column.map(safe, na_action="ignore"))
    return cells.rename(columns=safe).to_csv(index=False, lineterminator="\n").rstrip("\n")


WRITERS = {"text": text, "markdown": markdown, "latex": latex, "html": html}
