"""Errors whose messages are written for the user."""

import unicodedata

CONTEXT = 60  # characters shown on each side of the place, since a chart can be one long line


class TextflowError(Exception):
    """A failure that the user can act on. The command line prints it without a traceback."""


def refuse_newer(
    what: object, version: int, known: int, error: type[TextflowError] = TextflowError
) -> None:
    """Raise if `what`, such as a file, has a later `version` of its format than this code knows."""
    if version > known:
        raise error(f"{what} was made by a newer textflow-kit. Upgrade to open it.")


class ParseError(TextflowError, ValueError):
    """Text that cannot be read as a chart. `reason` says what to change.

    `line` and `column` count from 1. Given the chart's `text`, the message shows that line, and
    points at the column if there is one.
    """

    def __init__(self, reason: str, line: int = 1, text: str = "", column: int | None = None):
        super().__init__(reason)
        self.reason, self.line, self.column = reason, line, column
        lines = text.split("\n", line)
        self.excerpt = _excerpt(lines[line - 1], column) if 0 < line <= len(lines) else ""

    @classmethod
    def at(cls, reason: str, text: str, position: int) -> "ParseError":
        """The error at `text[position]`."""
        line = text.count("\n", 0, position) + 1
        return cls(reason, line, text, position - text.rfind("\n", 0, position))

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}{self.excerpt}"


def _excerpt(line: str, column: int | None) -> str:
    if not line.strip():
        return ""
    split = column - 1 if column else 0
    before, after = line[:split].lstrip(), line[split:].rstrip()
    if not before:
        after = after.lstrip()
    if len(before) > CONTEXT:
        before = "..." + before[-CONTEXT:]
    if len(after) > CONTEXT:
        after = after[:CONTEXT] + "..."
    shown = "".join(char if char.isprintable() else " " for char in before + after)
    pointer = f"\n    {' ' * sum(map(_width, before))}^" if column else ""
    return f"\n    {shown}{pointer}"


def _width(char: str) -> int:
    """The cells that a terminal gives to a character."""
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
