import pytest
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit.scoring.causes import SUITABLE_TOOLS, cause

CHART = "graph TD; A[Take order] --> B[Wait 3 days] --> C[Ship order] --> D[Send bill]"
PATH = 'How many edges are on the shortest path from "Take order" to "Ship order"?', "2"
EDGE = 'Does "Send bill" come right after "Ship order"?', "Yes"
CONTENT = "How many days do we wait?", "3"


@pytest.mark.parametrize(
    ("asked", "calls", "expected"),
    [
        (PATH, [], "no_call"),
        (PATH, [call("get_number_of_edges")], "wrong_tool"),
        (PATH, [call("measure")], "wrong_tool"),
        (PATH, [call("get_shortest_path_length", source="C", target="A")], "wrong_argument"),
        (PATH, [call("get_shortest_path_length", source="A", target="Zebra")], "wrong_argument"),
        (PATH, [call("get_shortest_path_length", source="A", target="C")], "result_misread"),
        (EDGE, [call("get_direct_predecessors", node="D")], "result_misread"),
        (EDGE, [call("get_direct_successors", node="D")], "wrong_argument"),
        (CONTENT, [call("get_number_of_nodes")], "wrong_tool"),
        (CONTENT, [call("read_chart")], "result_misread"),
        (PATH, [call("get_number_of_edges")] * 2, "error"),
    ],
)
def test_the_cause_of_a_wrong_answer(asked, calls, expected):
    model = ScriptedModel(*calls, "No, 99.")
    run = tk.ask(CHART, asked[0], model=model, strategy="tools", max_steps=2)
    assert cause(run, asked[1]) == expected


def test_placeholders_do_not_hide_the_nodes():
    model = ScriptedModel(call("get_shortest_path_length", source="N1", target="N2"), "99")
    run = tk.ask(CHART, PATH[0], model=model, strategy="lean")
    assert cause(run, "99") == "result_misread"


def test_the_suitable_tools_exist():
    names = {tool.name for tool in tk.graph_tools(tk.parse(CHART))}
    assert {name for tools in SUITABLE_TOOLS.values() for name in tools} <= names
