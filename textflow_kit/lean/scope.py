"""Which questions each tool can answer with one call, in the vocabulary's concepts."""

from collections import Counter
from typing import NamedTuple

from textflow_kit.lean.vocabulary import Gist


class Scope(NamedTuple):
    needs: list[str]  # a question holds at least one concept of each
    allows: str = ""  # the TELLING concepts that it may hold
    cannot_count: str = ""


# Each of these changes what is asked: "how many arrows are in loops" is no count of all arrows.
TELLING = {"complication", "label", "most", "shortest", "far", "path", "loop", "decision", "ever"}
TELLING |= {"downstream", "upstream", "everything"}
# These do too, in a question that names no node.
TELLING_ALONE = {"after", "before", "next", "start", "end", "incoming", "outgoing", "need", "back"}
TELLING_ALONE |= {"branch", "reach"}

_LINK = "after before next lead go edge from to incoming outgoing where back reach"
_DEGREE = "most decision start end incoming outgoing after before next branch reach far path"
_ROUTE = "shortest far path decision ever"
_ALONG = f"{_ROUTE} downstream upstream"
SCOPES = {
    "get_number_of_nodes": Scope(["node"], cannot_count="edge"),
    "get_number_of_edges": Scope(["edge"], "branch", cannot_count="node"),
    "get_max_indegree": Scope(["most", "incoming to before reach end"], _DEGREE),
    "get_max_outdegree": Scope(["most", "outgoing from after next branch lead start"], _DEGREE),
    "get_indegree": Scope(["edge incoming path", "incoming to end reach lead"], "decision path"),
    "get_outdegree": Scope(["outgoing from start branch lead"], "decision path far"),
    "get_direct_successors": Scope([_LINK], "decision"),
    "get_direct_predecessors": Scope([_LINK], "decision"),
    "has_edge": Scope([f"{_LINK} direct"], "decision"),
    "is_reachable": Scope([f"{_LINK} downstream upstream path"], _ALONG),
    "get_shortest_path_length": Scope(["from to between after before edge shortest far"], _ALONG),
    "get_path": Scope(["path between from"], _ROUTE),
    "follow_branch": Scope(["C1"], "decision path"),
    "get_descendants": Scope(["downstream everything reach ever"], "downstream everything ever"),
    "get_ancestors": Scope(["upstream everything ever"], "upstream everything ever"),
    "get_start_nodes": Scope(["start"], "start"),
    "get_end_nodes": Scope(["end"], "end"),
    "get_decision_nodes": Scope(["decision"], "decision"),
    "find_loops": Scope(
        ["loop back"], "loop back path ever before after reach start outgoing", "node edge"
    ),
}


def is_relevant(tool: str, asked: Gist) -> bool:
    return all({*asked.concepts}.intersection(need.split()) for need in SCOPES[tool].needs)


def is_enough(tool: str, asked: Gist) -> bool:
    """Whether one call to a relevant tool is all that the question asks for."""
    times = Counter(asked.concepts)
    telling = TELLING if times["N1"] else TELLING | TELLING_ALONE
    if (telling & times.keys()).difference(SCOPES[tool].allows.split()):
        return False
    if asked.has("count", "path") and times["N2"] and "many" in asked.words_for("count"):
        return False  # how many paths, not how long a path
    if tool == "has_edge" and times["reach"] and not (times["direct"] or times["next"]):
        return False
    if any(asked.has("count", thing) for thing in SCOPES[tool].cannot_count.split()):
        return False
    # As in "the step after the step after N1". Only a loop brings a node up twice.
    repeats = [times["N1"] - (tool == "find_loops"), times["N2"]]
    if not times["N2"] and tool != "find_loops":
        repeats += [times["after"] + times["before"], times["next"] + times["before"]]
    return max(repeats) < 2
