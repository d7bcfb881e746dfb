"""The line that opens a subgraph: `subgraph id [title]` or `subgraph title`."""

import re

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.labels import as_written
from textflow_kit.charts.mermaid.nodes import has_only_letters, is_misread
from textflow_kit.charts.mermaid.scanner import Scanner, written_label

_CLICK = re.compile(r"(?<![A-Za-z_])click\s++(\S*+)\s")  # mermaid.js drops the word from a title
_ANY_ID = re.compile(rf"{syntax.SPACE}++([^\s\[\](){{}};]++){syntax.SPACE}*+(?=\[)")
_ANY_TITLE = re.compile(r'(?:"[^"\n]*+"|(?!%%)[^;\n])*+')


def read_subgraph_line(scanner: Scanner) -> tuple[str | None, str]:
    """The id, if there is one, and the title. The scanner stands after the keyword."""
    text, start = scanner.text, scanner.position
    name = syntax.TITLE.match(text, start)
    if name and (not has_only_letters(name["rest"]) or _is_misread(scanner, name)):
        name = None
    scanner.position += 1
    scanner.check_traps()
    id: str | None
    if name and text.startswith("[", name.end()):
        id, scanner.position = written_label(name).strip(), name.end()
        title = _read_title(scanner)
    elif name and syntax.END_OF_STATEMENT.match(text, name.end()):
        written, scanner.position = _CLICK.sub(r"\1", written_label(name)), name.end()
        id = None if re.search(r"\s", written) else written
        title = scanner.shown(written.strip(), markdown=bool(name["markdown"]))
    elif loose := _ANY_ID.match(text, start):
        scanner.repair(f"Rename {loose[1][:40]!r}: use a plain word that is not a keyword.")
        id, scanner.position = loose[1], loose.end()
        title = _read_title(scanner)
    else:
        scanner.position = start
        id, title = _read_loose_title(scanner)
    if not scanner.end_statement(spaces_allowed=False):
        raise scanner.error('Start a new line after the title, as in: subgraph id ["title"]')
    return id and as_written(id), title


def _is_misread(scanner: Scanner, name: re.Match[str]) -> bool:
    """After `subgraph Front end`, mermaid.js takes the next line for more of the title."""
    runs_on = "\n" in name["rest"] or _CLICK.search(name["rest"])
    return bool(runs_on and not scanner.strict) or is_misread(scanner, name)


def _read_title(scanner: Scanner) -> str:
    scanner.check_traps()
    match = syntax.LABELS["["].match(scanner.text, scanner.position + 1)
    if not match or scanner.sees("[/", "[\\") or is_misread(scanner, match):
        return repairs.bracketed_label(scanner, only="[")[0]
    title = scanner.shown(written_label(match).strip(), markdown=bool(match["markdown"]))
    scanner.position = match.end()
    return title


def _read_loose_title(scanner: Scanner) -> tuple[str | None, str]:
    match = _ANY_TITLE.match(scanner.text, scanner.position)
    assert match
    written = match[0].strip()
    if (
        repairs.ARROW.search(written)
        or not repairs.is_one_label(written)
        or "[" in written.split('"')[0]
    ):
        raise scanner.error('Write this line as: subgraph id ["title"]', scanner.position + 1)
    if written:
        scanner.position += 1
        title = repairs.mended_label(scanner, match[0][1:] if match[0][0] == " " else match[0])
    else:
        scanner.repair("Give the subgraph a title.")
        title = ""
    scanner.position = match.end()
    return (title if len(title.split()) == 1 else None), title
