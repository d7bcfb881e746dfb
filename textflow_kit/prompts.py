"""What models are told: the wording that all strategies share, and `lean`'s worked examples."""

import json
from functools import cache

from textflow_kit.charts.parsing import parse
from textflow_kit.models.replies import write_call
from textflow_kit.models.steering import read_calls
from textflow_kit.tools.calls import Message, ToolCall
from textflow_kit.tools.graph import graph_tools

ROLE = "You answer questions about a flowchart."
STYLE = "Give the answer first, in a few words."
USE_TOOLS = "Use the tools for questions about its structure."
UNSEEN = (
    "You cannot see it, so call tools until their results settle the question. "
    "Copy the names of steps whole. If the chart has no such step, say so. "
    "If the question asks for a fact, describes a situation, or is about the subject and not "
    "about nodes and arrows, call read_chart."
)
# Said after the examples, most of which call another tool and so sway a small model from reading.
WHEN_TO_READ = "If no step is named and no nodes or arrows are counted, read it."

EXAMPLE_CHART = """flowchart TD
    A([Dig bed]) --> B{Soil dry?} -->|Yes| C[Add 5 litres] --> D[Sow beans] --> E{Sprouted?}
    B -->|No| D
    E -->|Yes| F([Pick pods])
    E -->|No| G([Give up])
    subgraph Spring
        A; D
    end
"""
# Each is a question, the calls of each reply, and the answer. The real tools give the results.
EXAMPLES = """
How many shapes are there in all?
get_nodes("all")
7

Is "Pick pods" later than "Sow beans"?
get_order("Pick pods", "Sow beans")
Yes

Ana has dug her plot and finds the ground dry. What is her next step?
read_chart(around="dry ground")
She adds 5 litres.

Which step follows the one that the No branch of "Soil dry?" leads to?
get_next("Soil dry?", steps=2)
"Sprouted?"

Can I get from "Soil dry?" to "Pick pods" without "Add 5 litres"?
is_required("Add 5 litres", source="Soil dry?", target="Pick pods")
Yes, it can be skipped.

How many nodes are in Spring?
get_nodes("Spring")
2

Which is nearer to "Give up": "Dig bed" or "Sow beans"?
get_shortest_path_length("Dig bed", "Give up"); get_shortest_path_length("Sow beans", "Give up")
"Sow beans"

Was kommt direkt vor Cover with a net?
get_previous("Cover with a net")
The chart has no step "Cover with a net".

What is the maximum amount of water?
read_chart(around="water")
5 litres

"Dig bed" can't be reached from "Sprouted?", right?
is_reachable("Sprouted?", "Dig bed")
Yes

How many ways lead from "Dig bed" to "Give up"?
get_routes("Dig bed", "Give up")
2

What comes before the step that leads into "Give up"?
get_previous("Give up", steps=2)
"Sow beans"

How many arrows leave the step after "Sow beans"?
get_next("Sow beans")
get_degree("Sprouted?")
2

Does "Sow beans" immediately succeed "Sprouted?"
has_edge("Sow beans", "Sprouted?")
No

Where do I go from "Sprouted?" if it isn't Yes?
get_next("Sprouted?")
"Give up"

Ben had to give up. What went wrong?
read_chart(around="give up")
His beans did not sprout.

Which steps are compulsory between "Soil dry?" and "Pick pods"?
get_required_steps("Soil dry?", "Pick pods")
"Sow beans", "Sprouted?"

How many arrows long is the quickest way from "Soil dry?" to "Pick pods"?
get_shortest_path_length("Soil dry?", "Pick pods")
3

Which box has nothing coming in?
get_nodes("start")
"Dig bed"

At which places can it finish?
get_nodes("end")
"Pick pods", "Give up"

¿Viene "Give up" antes de "Dig bed"?
get_order("Give up", "Dig bed")
No

Counting both ends, how many nodes are on the longest path from "Dig bed" to "Sow beans"?
get_routes("Dig bed", "Sow beans")
4

What do we do once Weed the rows is finished?
get_next("Weed the rows")
The chart has no step "Weed the rows".

Is it true that no arrow joins "Dig bed" to "Soil dry?"
has_edge("Dig bed", "Soil dry?")
No, there is one.

How many steps can eventually lead to "Add 5 litres"?
get_ancestors("Add 5 litres")
2

Say Yes at "Soil dry?". You land on a step; what comes after that one?
get_next("Soil dry?", steps=2)
"Sow beans"

Do we have to pass "Add 5 litres" before we arrive at "Sow beans"?
is_required("Add 5 litres", target="Sow beans")
No, it can be skipped.

Which nodes feed directly into "Sow beans"?
get_previous("Sow beans")
"Soil dry?", "Add 5 litres"

How many arrows say No?
count_edges("No")
2

What is three steps after "Add 5 litres"?
get_next("Add 5 litres", steps=3)
"Pick pods", "Give up"

How many times are the beans watered?
read_chart(around="watered")
Once, if the soil is dry.

What happens after a rainy night?
read_chart(around="rain")
The soil is not dry, so the beans are sown.
"""


def conversation(system: str, user: str | list[Message]) -> list[Message]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def asking(question: str) -> str:
    return f"Question: {question}"


def with_chart(chart_text: str, question: str, *advice: str) -> list[Message]:
    """The opening of a run in which the model is shown the chart."""
    # The chart comes first, so that questions about one chart share a prefix that servers cache.
    user = f"Flowchart:\n{chart_text.strip()}\n\n{asking(question)}"
    return conversation(" ".join([ROLE, *advice, STYLE]), user)


def worked_examples() -> list[Message]:
    """`EXAMPLES` as the earlier turns of a conversation. Each run gets a copy of its own."""
    return json.loads(_worked_examples())


@cache
def _worked_examples() -> str:
    tools, messages = graph_tools(parse(EXAMPLE_CHART)), list[Message]()
    for example in EXAMPLES.strip().split("\n\n"):
        question, *replies, answer = example.splitlines()
        messages.append({"role": "user", "content": asking(question)})
        for line in replies:
            calls = [
                # Nine letters and digits: an id that suits any server.
                ToolCall(f"shown{len(messages) + number:04}", *call)
                for number, call in enumerate(read_calls(line, [tool.schema for tool in tools]))
            ]
            written = [write_call(call) for call in calls]
            messages += [{"role": "assistant", "content": None, "tool_calls": written}]
            messages += map(tools.run, calls)
        messages.append({"role": "assistant", "content": answer})
    return json.dumps(messages)
