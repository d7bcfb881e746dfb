"""The first statement: `flowchart LR`."""

import re

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.scanner import Scanner

_DIRECTIONS = {"TD": "TB", "V": "TB", "^": "BT", ">": "LR", "<": "RL"}
_OTHER_DIAGRAM = re.compile(
    r"\w{1,30}Diagram(?:-v2)?\b|[\w-]{1,30}-beta\b|C4[A-Z]\w++|(?:architecture|block|eventmodeling|gantt"
    r"|gitGraph|info|ishikawa|journey|kanban|mindmap|packet|pie|quadrantChart|requirement|sankey"
    r"|timeline|treemap|xychart|zenuml)\b(?![\[({]| *+--)"
)
_HEADER_LINE = re.compile(
    rf"^{syntax.SPACE}*+(?=(?:graph|flowchart){syntax.SPACE}++(?:T[BD]|BT|LR|RL)\b)", re.MULTILINE
)


def find_header(scanner: Scanner) -> int:
    """Move to the header. Returns where the chart starts: at 0, or after some prose."""
    scanner.take(syntax.WHITE)
    first, text = scanner.position, scanner.text
    header = syntax.HEADER.match(text, first)
    if header and (header["direction"] or syntax.END_OF_STATEMENT.match(text, header.end())):
        return 0
    if other := _OTHER_DIAGRAM.match(text, first):
        raise scanner.error(f"This is a {other[0]}, and only flowcharts are read.")
    later = _HEADER_LINE.search(text, first)
    if later and not repairs.ARROW.search(text, first, later.start()):
        scanner.repair("Leave out the text before the chart.")
        scanner.position = later.end()
        return later.start()
    if header:
        raise scanner.error("Give the direction as TD, LR, BT or RL.", header.end())
    raise scanner.error("Start the chart with a line such as 'flowchart TD'.")


def read_header(scanner: Scanner) -> str:
    """The chart's direction."""
    header = scanner.take(syntax.HEADER)
    assert header
    word, direction = header["word"], header["direction"] or ""
    if not word.islower() or direction not in ("v", direction.upper()) or direction == "V":
        scanner.repair("Write the header in this case: 'flowchart TD'.", header.start())
    scanner.check_traps()
    if scanner.sees(";") and not direction:
        scanner.repair("Give a direction before the ';', as in 'flowchart TD;'.")
    end = syntax.END_OF_STATEMENT.match(scanner.text, scanner.position)
    if not scanner.end_statement(spaces_allowed=bool(end and end[0].endswith("\n"))):
        scanner.repair("Start a new line after the direction.")
    return _DIRECTIONS.get(direction.upper(), direction.upper()) or "TB"
