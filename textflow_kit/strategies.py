"""What the model is shown and offered. To add a strategy, write a function and list it below."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, update_wrapper
from typing import Any

from textflow_kit import prompts
from textflow_kit.charts.chart import Chart
from textflow_kit.charts.names import finder_for
from textflow_kit.errors import TextflowError
from textflow_kit.loop import Plan
from textflow_kit.models.images import image_parts
from textflow_kit.models.model import END_OF_EXAMPLES
from textflow_kit.tools.graph import graph_tools
from textflow_kit.tools.toolbox import Toolbox

TEXTFLOW_TOOLS = [
    "get_number_of_nodes",
    "get_number_of_edges",
    "get_direct_successors",
    "get_direct_predecessors",
    "get_shortest_path_length",
    "get_max_indegree",
    "get_max_outdegree",
]
# A model chooses better among few.
USUAL_TOOLS = [
    *("get_nodes", "count_edges", "get_max_indegree", "get_max_outdegree", "find_loops"),
    *("get_next", "get_previous", "get_degree", "get_descendants", "get_ancestors"),
    *("has_edge", "is_reachable", "get_order", "get_shortest_path_length", "get_path"),
    *("get_routes", "is_required", "get_required_steps", "always_leads_to", "read_chart"),
]


@dataclass(frozen=True)
class Task:
    """What a strategy is given. It returns a Plan."""

    question: str
    chart: Chart  # empty for a strategy that wants the picture
    tools: Toolbox  # the user's own
    context_tokens: int | None = None  # the model's
    picture: Any = None


Strategy = Callable[[Task], Plan]


def plain(task: Task) -> Plan:
    """The chart's text and the question, with no tools: the baseline."""
    notes = ["The strategy `plain` offers no tools, so yours were left out."] if task.tools else []
    return Plan(prompts.with_chart(task.chart.text, task.question), Toolbox(), notes=notes)


def tools(task: Task) -> Plan:
    """The chart's text, the question and tools, for as many rounds as the model needs."""
    return _chart_and_tools(task, USUAL_TOOLS)


def textflow(task: Task) -> Plan:
    """TextFlow's protocol: seven tools, one round of calls, then a request without tools."""
    return _chart_and_tools(task, TEXTFLOW_TOOLS, rounds=1)


def lean(task: Task) -> Plan:
    """Tools, worked examples and the question. The model reads the chart only if it asks to."""

    def worded(question: str) -> str:
        # In quotes, a label is copied whole; without them, a small model cuts it short.
        return prompts.asking(finder_for(task.chart).quote_labels(question))

    instructions = " ".join([prompts.ROLE, prompts.UNSEEN, prompts.STYLE])
    asked = f"{END_OF_EXAMPLES} {prompts.WHEN_TO_READ}\n\n{worded(task.question)}"
    system, question = prompts.conversation(instructions, asked)
    messages = [system, *prompts.worked_examples(), question]
    offered = _offered(task, USUAL_TOOLS)
    return Plan(messages, offered, chart_in_view=False, must_call=True, word_question=worded)


def image(task: Task) -> Plan:
    """The picture and the question, with no tools: the vision baseline."""
    content = [*image_parts(task.picture), {"type": "text", "text": prompts.asking(task.question)}]
    return Plan(prompts.conversation(f"{prompts.ROLE} {prompts.STYLE}", content), Toolbox())


image.wants_picture = True  # type: ignore[attr-defined]

STRATEGIES: dict[str, Strategy] = {
    strategy.__name__: strategy for strategy in (lean, plain, textflow, tools, image)
}


def _chart_and_tools(task: Task, names: list[str], rounds: int | None = None) -> Plan:
    messages = prompts.with_chart(task.chart.text, task.question, prompts.USE_TOOLS)
    return Plan(messages, _offered(task, names), rounds=rounds, word_question=prompts.asking)


def _offered(task: Task, names: list[str]) -> Toolbox:
    return graph_tools(task.chart, task.context_tokens).only(*names) + task.tools


def wants_picture(strategy: Strategy) -> bool:
    """Whether the strategy is given `Task.picture`, instead of the chart that it shows."""
    return getattr(strategy, "wants_picture", False)


def find_strategy(strategy: str | Strategy) -> Strategy:
    if callable(strategy) and not hasattr(strategy, "__name__"):  # a partial, or an object
        inner = getattr(strategy, "func", type(strategy))
        return update_wrapper(partial(strategy), inner, ["__name__", "wants_picture"], [])
    if callable(strategy):
        return strategy
    if strategy not in STRATEGIES:
        raise TextflowError(f"No strategy is named {strategy!r}. Use: {', '.join(STRATEGIES)}.")
    return STRATEGIES[strategy]
