"""The wording that the strategies share, so that none is favoured by it."""

from textflow_kit.tools.calls import Message

ROLE = "You answer questions about a flowchart."
STYLE = "Give the answer first, in a few words."
USE_TOOLS = "Use the tools for questions about its structure."


def conversation(system: str, user: str | list[Message]) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def with_chart(chart_text: str, question: str) -> str:
    # The chart comes first, so that questions about one chart share a prefix that servers cache.
    return f"Flowchart:\n{chart_text.strip()}\n\nQuestion: {question}"


def reading(chart_text: str, question: str, *advice: str) -> list[Message]:
    """The opening of a run in which the model reads the chart."""
    return conversation(" ".join([ROLE, *advice, STYLE]), with_chart(chart_text, question))
