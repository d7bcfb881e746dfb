import pytest
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit.scoring.causes import call_correct, cause

CHART = "graph TD; A[Take order] --> B[Wait 3 days] --> C[Ship order] --> D[Send bill]"
PATH = 'How many edges are on the shortest path from "Take order" to "Ship order"?', "2"
EDGE = 'Does "Send bill" come right after "Ship order"?', "Yes"
MISSING = "What comes after Send reminder?", "no such step"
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
        (EDGE, [call("get_previous", node="D")], "result_misread"),
        (EDGE, [call("get_next", node="D")], "wrong_argument"),
        (CONTENT, [call("get_number_of_nodes")], "wrong_tool"),
        (CONTENT, [call("read_chart")], "result_misread"),
        (MISSING, [call("get_next", node="Send reminder")], "result_misread"),
        (MISSING, [call("get_next", node="Send bill")], "wrong_argument"),
        (PATH, [call("get_number_of_edges")] * 2, "error"),
    ],
)
def test_the_cause_of_a_wrong_answer(asked, calls, expected):
    model = ScriptedModel(*calls, "No, 99.")
    run = tk.ask(CHART, asked[0], model=model, strategy="tools", max_steps=2)
    assert cause(run, asked[1]) == expected


@tk.tool
def owner(step: str, weekend: bool = False) -> str:
    """Who is in charge of a step."""
    return "Ada" if step in ("C", "Ship order") and not weekend else "Bo"


def asked_for_the_owner(*calls):
    model = ScriptedModel(*calls, "Cy")
    return tk.ask(CHART, "Who owns Ship order?", model=model, strategy="tools", tools=[owner])


@pytest.mark.parametrize(
    "expected", [{}, {"expected_tool": "owner", "expected_arguments": {"step": "Ship order"}}]
)
@pytest.mark.parametrize(
    ("made", "why"),
    [
        (call("owner", step="Send bill"), "wrong_argument"),
        (call("owner", step="C"), "result_misread"),
        (call("get_number_of_nodes"), "wrong_tool"),
    ],
)
def test_a_users_own_tool(made, why, expected):
    assert cause(asked_for_the_owner(made), "Ada", **expected) == why


@pytest.mark.parametrize(
    ("arguments", "correct"),
    [
        (None, True),
        ({"step": "ship order"}, True),
        ({"step": "C", "weekend": True}, True),
        ({"step": "Send bill"}, False),
        ({"weekend": False}, False),
    ],
)
def test_a_call_is_correct_if_it_has_the_expected_arguments(arguments, correct):
    run = asked_for_the_owner(call("get_number_of_nodes"), call("owner", step="C", weekend=True))
    assert call_correct(run, "owner", arguments) is correct
    assert not call_correct(run, "get_path", arguments)
