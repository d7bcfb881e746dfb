"""Why a run went wrong, from its calls and their results."""

import re
from collections.abc import Mapping
from typing import Any

from textflow_kit.charts.names import plain
from textflow_kit.loop import Run
from textflow_kit.scoring import prose
from textflow_kit.scoring.counts import NUMBER
from textflow_kit.scoring.labels import says_missing
from textflow_kit.scoring.rules import NO_SUCH_STEP
from textflow_kit.scoring.truths import TRUTHS
from textflow_kit.tools.calls import ToolCall, ToolResult

CAUSES = ("wrong_tool", "wrong_argument", "result_misread", "no_call", "error")


def call_correct(run: Run, tool: str, arguments: Mapping[str, Any] | None = None) -> bool:
    """Whether the run called `tool` with these `arguments`, whatever others it gave.

    A node is the same by its id or its label, and a text in any case.
    """
    names = _Names(run)
    return any(
        result.call.name == tool
        and all(
            name in result.call.arguments and names.same(result.call.arguments[name], value)
            for name, value in (arguments or {}).items()
        )
        for step in run.steps
        for result in step.results
    )


def cause(
    run: Run,
    gold: str,
    *,
    expected_tool: str = "",
    expected_arguments: Mapping[str, Any] | None = None,
) -> str:
    """Which of `CAUSES` best explains a wrong answer. Without `expected_tool`, it is inferred.

    "error" is a run that ended without an answer. "result_misread" is one in which some result
    held what was needed, the chart's text included.
    """
    if run.outcome != "answered":
        return "error"
    if not any(step.results for step in run.steps):
        return "no_call"
    if expected_tool and not call_correct(run, expected_tool, expected_arguments):
        return "wrong_argument" if call_correct(run, expected_tool) else "wrong_tool"
    names = _Names(run)
    results = [
        result
        for step in run.steps
        for result in step.results
        if result.call.name in step.offered or not result.failed  # not a tool that was made up
    ]
    if expected_arguments is not None or any(_holds(result, gold, names) for result in results):
        return "result_misread"
    astray = any(result.failed or _is_astray(result.call, gold, names) for result in results)
    if expected_tool:
        return "wrong_argument" if astray else "result_misread"
    return "wrong_argument" if astray else "wrong_tool"


class _Names:
    """The nodes of a run's chart by label, and those that its question names."""

    def __init__(self, run: Run) -> None:
        nodes = run.chart.nodes.values() if run.chart else ()
        self.labels = {node.id: node.label for node in nodes}
        self.marker = prose.Marker(self.labels.values())
        question = self.marker.mark(run.question)
        self.asked = {self.marker.names[mark] for mark in prose.marks(question)}
        self.flow = [self.marker.names[mark] for mark in prose.flow(question) or ()]

    def label(self, value: Any) -> str:
        text = value if isinstance(value, str) else str(value)
        return self.labels.get(text) or self.marker.label(text) or text

    def given(self, call: ToolCall) -> list[str]:
        return [self.label(value) for value in call.arguments.values() if value not in ("", None)]

    def reversed_in(self, call: ToolCall) -> bool:
        return bool(self.flow) and self.given(call)[::-1] == self.flow

    def same(self, one: Any, other: Any) -> bool:
        return one == other or plain(self.label(one)) == plain(self.label(other))


def _holds(result: ToolResult, gold: str, names: _Names) -> bool:
    marked = names.marker.mark(result.text)
    if result.failed or gold == NO_SUCH_STEP:
        return gold == NO_SUCH_STEP and says_missing(marked)
    touched = {names.labels.get(node) for node in result.nodes}
    if result.call.name == "read_chart":
        return True
    if gold.casefold() in TRUTHS and touched:
        # No result says yes or no. One about the question's nodes is taken to settle it.
        return names.asked <= touched
    if re.fullmatch(NUMBER, gold):
        numbers = re.findall(NUMBER, marked if names.asked else result.text)
        return gold in numbers and not names.reversed_in(result.call)
    said = plain(result.text)
    return all(part in touched or plain(part) in said for part in gold.split("; "))


def _is_astray(call: ToolCall, gold: str, names: _Names) -> bool:
    """Whether the call was about something that the question does not name, or back to front."""
    given = set(names.given(call))
    leaves_one_out = gold.casefold() in TRUTHS and given and given < names.asked
    return bool(given - names.asked or leaves_one_out) or names.reversed_in(call)
