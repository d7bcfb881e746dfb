"""What the model is shown and offered. To add a strategy, write a function and list it below."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from textflow_kit import prompts
from textflow_kit.charts.reading import parse
from textflow_kit.errors import TextflowError
from textflow_kit.lean import examples, scope, vocabulary
from textflow_kit.lean.plan import lean
from textflow_kit.loop import Plan, Step, Task
from textflow_kit.models.model import ToolChoice
from textflow_kit.tools.calls import ToolCall
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.toolbox import Toolbox

Strategy = Callable[[Task], Plan]

TEXTFLOW_TOOLS = [
    "get_number_of_nodes",
    "get_number_of_edges",
    "get_direct_successors",
    "get_direct_predecessors",
    "get_shortest_path_length",
    "get_max_indegree",
    "get_max_outdegree",
]


def plain(task: Task) -> Plan:
    """The chart's text and the question, with no tools: the baseline."""
    notes = ["The strategy `plain` offers no tools, so yours were left out."] if task.tools else []
    return Plan(prompts.reading(task.chart.text, task.question), Toolbox(), notes=notes)


def tools(task: Task) -> Plan:
    """The chart's text, the question and all tools, for as many rounds as the model needs."""
    messages = prompts.reading(task.chart.text, task.question, prompts.USE_TOOLS)
    return Plan(messages, graph_tools(task.chart) + task.tools)


def textflow(task: Task) -> Plan:
    """TextFlow's protocol: seven tools, one round of calls, then a request without tools."""
    everything = tools(task)
    return OneRound(everything.messages, everything.tools.only(*TEXTFLOW_TOOLS) + task.tools)


class OneRound(Plan):
    def offer(self, steps: list[Step]) -> tuple[Toolbox, ToolChoice]:
        if steps:
            self.tools = Toolbox()
        return self.tools, "auto"


def image(picture: Any, question: str) -> Plan:
    """The picture and the question, with no tools: the vision baseline. It needs no Chart."""
    from textflow_kit.models.images import image_parts

    content = [*image_parts(picture), {"type": "text", "text": f"Question: {question}"}]
    return Plan(prompts.conversation(f"{prompts.ROLE} {prompts.STYLE}", content), Toolbox())


STRATEGIES: dict[str, Callable[..., Plan]] = {
    strategy.__name__: strategy for strategy in (lean, plain, textflow, tools, image)
}


def find_strategy(strategy: str | Strategy) -> Callable[..., Plan]:
    if callable(strategy):
        return strategy
    if strategy not in STRATEGIES:
        raise TextflowError(f"No strategy is named {strategy!r}. Use: {', '.join(STRATEGIES)}.")
    return STRATEGIES[strategy]


def fingerprint(strategy: str | Strategy) -> str:
    """A hash of what the strategy says to a model about a sample chart, tool results included."""
    function = find_strategy(strategy)
    said: list[Any] = [examples.SOURCE, vocabulary.SOURCE, scope.SCOPES] if function is lean else []
    if function is image:
        said += [prompts.ROLE, prompts.STYLE]
    else:
        chart = parse("graph TD; A[Mix] --> B{Smooth?} -->|Yes| C[Bake]; B -->|No| A")
        for question in ("Does Mix lead to Bake?", "Why is the batter mixed?"):
            plan = function(Task(question, chart, Toolbox()))
            offered, choice = plan.offer([])
            said += [plan.messages, [tool.schema for tool in offered], choice]
            for tool in plan.tools:
                values = "B", "Yes" if "condition" in tool.args else "C"
                arguments = dict(zip(tool.args, values, strict=False))
                if tool.builtin:
                    said.append(plan.tools.run(ToolCall("", tool.name, arguments)))
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:16]
