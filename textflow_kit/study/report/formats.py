"""Tables for a terminal, a page, a paper or a spreadsheet. In each, a cell stays text."""

import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple

import pandas as pd

from textflow_kit.transcript import printable

_FIGURE = re.compile(r"(at least )?[-+$]?\d.*|-|unknown", re.DOTALL)
# pandas would leave some of these as they are.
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
    table: pd.DataFrame
    label: str | None = None  # for LaTeX's \ref


def _one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))


def _quoted(table: pd.DataFrame, quote: Callable[[str], str]) -> pd.DataFrame:
    return table.astype(object).map(lambda cell: quote(str(cell))).rename(columns=quote)


def _sides(table: pd.DataFrame) -> list[str]:
    """Columns of figures go to the right."""
    columns = (map(str, column) for _, column in table.items())
    return ["right" if all(map(_FIGURE.fullmatch, cells)) else "left" for cells in columns]


def _lined_up(table: pd.DataFrame, form: str, quote: Callable[[str], str] = _one_line) -> str:
    options = {"disable_numparse": True, "colalign": _sides(table) if len(table) else None}
    return str(_quoted(table, quote).to_markdown(index=False, tablefmt=form, **options))


def text(sections: list[Section], notes: list[str]) -> str:
    parts = [f"{_one_line(each.title)}\n{_lined_up(each.table, 'simple')}" for each in sections]
    return "\n\n".join([*parts, "\n".join(map(_one_line, notes))]).rstrip()


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis. The colon of a URL would make it a link.
    return re.sub(r"([\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//))", r"\\\1", _one_line(text))


def markdown(sections: list[Section], notes: list[str]) -> str:
    parts = [
        f"### {_markdown_text(title)}\n\n{_lined_up(table, 'pipe', _markdown_text)}"
        for title, table, _ in sections
    ]
    return "\n\n".join([*parts, "\n".join(f"- {_markdown_text(note)}" for note in notes)])


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in _one_line(text)).replace("--", "-{}-")


def _latex_cell(text: str) -> str:
    """Further lines go under the first, in small type, so that a grid fits a page."""
    first, *others = map(_latex_text, text.split("\n"))
    small = "".join(rf"\\{{\scriptsize {line}}}" for line in others)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{first}{small}\end{{tabular}}" if others else first


def latex(sections: list[Section], notes: list[str]) -> str:
    parts = []
    for title, table, label in sections:
        sides = "".join(side[0] for side in _sides(table))
        written = (
            _quoted(table, _latex_cell)
            .style.hide()
            .to_latex(
                column_format=sides,
                caption=_latex_text(title),
                label=label and re.sub(r"[^A-Za-z0-9:._-]+", "-", label),
                position_float="centering",
                hrules=True,
            )
        )
        parts.append(written.rstrip())
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *parts, *map(_latex_text, notes)])


def html(sections: list[Section], notes: list[str]) -> str:
    parts = [
        f"<p><b>{escape(title)}</b></p>{_lined_up(table, 'html')}" for title, table, _ in sections
    ]
    parts = [re.sub("<(t[dh])>", r'<\1 style="text-align: left;">', part) for part in parts]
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
