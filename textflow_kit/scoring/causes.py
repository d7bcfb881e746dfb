"""Why a run went wrong, from its calls and their results."""

from textflow_kit.loop import Run
from textflow_kit.questions.intents import Intent, read_intent
from textflow_kit.scoring.claims.truths import TRUTHS
from textflow_kit.scoring.rules import match
from textflow_kit.tools.calls import ToolResult

CAUSES = ("wrong_tool", "wrong_argument", "result_misread", "no_call", "error")

_AFTER = ("get_direct_successors", "get_outdegree", "follow_branch", "get_descendants")
_BEFORE = ("get_direct_predecessors", "get_indegree", "get_ancestors")
_PATHS = ("get_shortest_path_length", "get_path")
_NEIGHBOURS = ("has_edge", "get_direct_successors", "get_direct_predecessors", *_PATHS)
# The tools whose result, given the right arguments, settles each kind of question.
SUITABLE_TOOLS = {
    "node_count": ("get_number_of_nodes",),
    "edge_count": ("get_number_of_edges",),
    "max_indegree": ("get_max_indegree",),
    "max_outdegree": ("get_max_outdegree",),
    "indegree": ("get_indegree", "get_direct_predecessors"),
    "outdegree": ("get_outdegree", "get_direct_successors"),
    "shortest_path": _PATHS,
    "direct_predecessor": _NEIGHBOURS,
    "direct_successor": _NEIGHBOURS,
    "reachable": ("is_reachable", "get_descendants", "get_ancestors", *_PATHS),
    "branch": ("follow_branch", "get_direct_successors"),
    "next_step": ("get_direct_successors",),
    "previous_step": ("get_direct_predecessors",),
    "loop": ("find_loops", "is_reachable"),
    "start": ("get_start_nodes",),
    "end": ("get_end_nodes",),
}


def cause(run: Run, gold: str, kind: str = "") -> str:
    """Which of `CAUSES` best explains a wrong answer. `kind` is the question's, where known.

    "error" is a run that ended without an answer. "result_misread" is one in which some result
    held what was needed, the chart's text included.
    """
    if run.outcome != "answered":
        return "error"
    results = [result for step in run.steps for result in step.results]
    if not results:
        return "no_call"
    labels = {node.id: node.label for node in run.chart.nodes.values()} if run.chart else {}
    intent = read_intent(run.question, labels.values())
    suitable = SUITABLE_TOOLS.get(intent.kind if intent else kind)
    for result in (result for result in results if not result.failed):
        name = result.call.name
        if name == "read_chart":
            return "result_misread"
        if intent and name in (suitable or ()) and _is_about(result, intent, labels):
            return "result_misread"
        if not intent and (not suitable or name in suitable) and _holds(result, gold, run, labels):
            return "result_misread"

    offered = {name for step in run.steps for name in step.offered}
    called = [result for result in results if result.call.name in offered]
    if suitable:
        right_tool = any(result.call.name in (*suitable, "read_chart") for result in called)
    else:  # the question's kind is unknown, so go by the form of the answer
        right_tool = any(
            r.failed or (not kind and r.call.arguments and _form(gold) in r.answers) for r in called
        )
    return "wrong_argument" if right_tool else "wrong_tool"


def _form(gold: str) -> str:
    return "truth" if gold.lower() in TRUTHS else "count" if gold.isdecimal() else "names"


def _holds(result: ToolResult, gold: str, run: Run, labels: dict[str, str]) -> bool:
    text = result.answers.get(_form(gold), result.text)
    named = {labels.get(node) for node in result.nodes[1:]}
    return set(gold.split("; ")) <= named or bool(match(text, gold, run.question, labels.values()))


def _is_about(result: ToolResult, intent: Intent, labels: dict[str, str]) -> bool:
    """Whether the call was about the nodes in question, the right way round."""
    wanted = intent.labels
    if len(wanted) == 2 and result.call.name in _AFTER + _BEFORE:
        wanted = wanted[:1] if result.call.name in _AFTER else wanted[1:]
    return tuple(labels.get(node) for node in result.nodes[: len(wanted)]) == wanted
