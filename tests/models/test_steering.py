from typing import Literal

from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk
from textflow_kit.models import steering
from textflow_kit.models.model import END_OF_EXAMPLES, Request
from textflow_kit.models.replies import write_call


@tk.tool
def post(item: str, sizes: list[int], speed: Literal["slow", "fast"] = "slow", note: str = ""):
    """Post an item.

    Args:
        item: What to post.
    """


def user(text):
    return {"role": "user", "content": text}


def calling(*arguments):
    calls = [write_call(tk.ToolCall("1", "post", each)) for each in arguments]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def test_a_tool_is_one_line_that_keeps_its_types_and_notes():
    [line] = steering.turns(Request([user("Go")], [post.schema]))[0]["content"].splitlines()[1:2]
    assert line.startswith("post(item, sizes: {")
    assert all(part in line for part in ('"fast"', 'note=""', "Post an item. item: What to post."))


ARGUMENTS = st.fixed_dictionaries(
    {"item": st.text().filter(lambda text: "<|" not in text), "sizes": st.lists(st.integers())},
    optional={"note": st.sampled_from(['"); post("', "a=b, c", "x\ny"]), "speed": st.just("fast")},
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ARGUMENTS, min_size=1, max_size=3))
def test_calls_are_read_back_as_they_were_written(calls):
    request = Request([user("Go"), calling(*calls)], [post.schema])
    written = steering.turns(request)[-1]["content"]
    assert steering.read(written, request) == ("", [("post", each) for each in calls])


def test_examples_join_the_opening_and_a_result_is_followed_by_the_question():
    exchange = [calling({"item": "a", "sizes": []}), {"role": "tool", "content": "Sent."}]
    example = [user("Question: Example?"), *exchange, {"role": "assistant", "content": "Yes"}]
    messages = [*example, user(f"{END_OF_EXAMPLES}\n\nQuestion: Real?"), *exchange]
    opening, *turns = steering.turns(Request(messages, [post.schema]))
    assert 'Call: post("a", [])\nResult: Sent.\nAnswer: Yes' in opening["content"]
    assert "Real" not in opening["content"]
    assert [turn["content"] for turn in turns] == [
        *("Question: Real?", 'Call: post("a", [])', "Result: Sent.\nQuestion: Real?")
    ]


def test_without_tools_a_request_is_left_as_it_is():
    request = Request([{"role": "system", "content": "Be brief."}, user("Why?")])
    assert (steering.turns(request), steering.grammar(request)) == (request.messages, "")
    assert steering.read("Call: me(later)", request) == ("Call: me(later)", [])


def test_a_model_that_repeats_a_call_has_to_answer():
    exchange = [calling({"item": "a", "sizes": []}), {"role": "tool", "content": "Sent."}]
    once, twice = (Request([user("Go"), *exchange * n], [post.schema]) for n in (1, 2))
    assert "Call: " in steering.grammar(once)
    assert "Call: " not in steering.grammar(twice)
    assert "Call: " in steering.grammar(Request([*twice.messages, user("Again")], [post.schema]))


def test_an_answer_that_announces_a_list_is_read_whole():
    request = Request([user("Which?")], [post.schema])
    assert steering.read("Answer: These:\n- Mix\n- Bake\n", request) == (
        "These:\n- Mix\n- Bake",
        [],
    )
