"""What models are told: the wording that all strategies share, and `lean`'s worked examples."""

import json
from functools import cache
from typing import Any

from textflow_kit.charts.reading import parse
from textflow_kit.tools.calls import Message, ToolCall
from textflow_kit.tools.graph import graph_tools

ROLE = "You answer questions about a flowchart."
STYLE = "Give the answer first, in a few words."
USE_TOOLS = "Use the tools for questions about its structure."
UNSEEN = (
    "You cannot see it, so call tools until their results settle the question. "
    "Copy the names of steps whole. If the chart has no such step, say so."
)

EXAMPLE_CHART = """flowchart TD
    A([Dig bed]) --> B{Soil dry?} -->|Yes| C[Add 5 litres] --> D[Sow beans] --> E{Sprouted?}
    B -->|No| D
    E -->|Yes| F([Pick pods])
    E -->|No| G([Give up])
"""
# Each is a question, then each reply's calls, then the answer. The real tools give the results.
EXAMPLES: list[tuple[Any, ...]] = [
    (
        'Is "Pick pods" earlier than "Sow beans"?',
        [("get_order", "Pick pods", "Sow beans")],
        'No, "Pick pods" comes later.',
    ),
    (
        "Ana finds that the ground is dry. How much water should she give it?",
        [("read_chart", "dry water")],
        "5 litres",
    ),
    (
        'Which step follows the one that the No branch of "Soil dry?" leads to?',
        [("get_next", "Soil dry?")],
        [("get_next", "Sow beans")],
        '"Sprouted?"',
    ),
    (
        'Can I get to "Pick pods" without "Add 5 litres"?',
        [("is_required", "Add 5 litres", "", "Pick pods")],
        "Yes, it can be skipped.",
    ),
    (
        'Which is nearer to "Give up": "Dig bed" or "Sow beans"?',
        [
            ("get_shortest_path_length", "Dig bed", "Give up"),
            ("get_shortest_path_length", "Sow beans", "Give up"),
        ],
        '"Sow beans"',
    ),
    (
        "¿Qué viene antes de Sow peas?",
        [("get_previous", "Sow peas")],
        'The chart has no step "Sow peas".',
    ),
    (
        'Is it true that "Dig bed" is unreachable from "Sprouted?"',
        [("is_reachable", "Sprouted?", "Dig bed")],
        "Yes, it is unreachable.",
    ),
]


def conversation(system: str, user: str | list[Message]) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def asking(question: str) -> str:
    return f"Question: {question}"


def with_chart(chart_text: str, question: str, *advice: str) -> list[Message]:
    """The opening of a run in which the model is shown the chart."""
    # The chart comes first, so that questions about one chart share a prefix that servers cache.
    user = f"Flowchart:\n{chart_text.strip()}\n\n{asking(question)}"
    return conversation(" ".join([ROLE, *advice, STYLE]), user)


@cache
def worked_examples() -> tuple[Message, ...]:
    """`EXAMPLES` as the earlier turns of a conversation."""
    tools, messages = graph_tools(parse(EXAMPLE_CHART)), list[Message]()
    for question, *replies, answer in EXAMPLES:
        messages.append({"role": "user", "content": asking(question)})
        for reply in replies:
            calls = [
                ToolCall(
                    f"shown{len(messages) + number:04}",  # nine letters and digits suit any server
                    name,
                    {
                        key: value
                        for key, value in zip(tools[name].args, values, strict=False)
                        if value
                    },
                )
                for number, (name, *values) in enumerate(reply)
            ]
            written = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {
                        "name": call.name,
                        "arguments": json.dumps(call.arguments, ensure_ascii=False),
                    },
                }
                for call in calls
            ]
            messages += [{"role": "assistant", "content": None, "tool_calls": written}]
            messages += map(tools.run, calls)
        messages.append({"role": "assistant", "content": answer})
    return tuple(messages)
