import threading
from functools import partial
from typing import Literal

import pydantic
import pytest

import textflow_kit as tk
from textflow_kit.tools.toolbox import MAX_RESULT_CHARACTERS


@tk.tool
def repeat(word: str, times: int = 2) -> str:
    """Say a word several times.

    Args:
        word: What to say,
            in any language.
        times (int): How often.
    """
    return word * times


def result_of(tool, **arguments):
    return tk.Toolbox([tool]).result(tk.ToolCall("1", tool.name, arguments))


def test_schema_comes_from_signature_and_docstring():
    assert (repeat.name, repeat.description) == ("repeat", "Say a word several times.")
    assert repeat.args == {
        "word": {"type": "string", "description": "What to say, in any language."},
        "times": {"type": "integer", "default": 2, "description": "How often."},
    }
    assert repeat.schema["parameters"]["required"] == ["word"]


def test_arguments_are_coerced():
    assert repeat.invoke({"word": 7, "times": "3"}) == "777"
    assert repeat("a") == "aa"


def test_args_schema_gives_descriptions_defaults_and_nested_models():
    class Box(pydantic.BaseModel):
        title: str

    class Order(pydantic.BaseModel):
        box: Box = pydantic.Field(description="What to send")
        speed: Literal["slow", "fast"] = "slow"

    @tk.tool("send_order", args_schema=Order)
    def send(box, speed):
        """Send an order."""
        return f"{box.title} {speed}"

    assert send.name == "send_order"
    assert send.args["box"]["description"] == "What to send"
    assert send.invoke({"box": {"title": "books"}}) == "books slow"


@pytest.mark.parametrize("name", ["title", "schema", "json", "model_name", "copy"])
def test_an_argument_may_have_a_name_that_pydantic_uses(name):
    scope = {}
    exec(f"def echo({name}: int): return {name}", scope)
    echo = tk.tool(scope["echo"])
    assert list(echo.args) == [name]
    assert echo.invoke({name: "3"}) == 3


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({}, "word: Field required"),
        ({"word": "a", "times": "x"}, "times"),
        ({"word": "a", "n": 3}, "n:"),
    ],
)
def test_bad_arguments_say_how_to_call(arguments, told):
    result = result_of(repeat, **arguments)
    assert result.failed
    assert told in result.text
    assert "Call repeat(word, times)" in result.text


def test_a_users_exception_goes_to_the_model_but_ours_raises():
    @tk.tool
    def broken():
        raise KeyError("gone")

    assert result_of(broken).text == "Error: broken raised KeyError: 'gone'"
    ours = tk.Tool("broken", "", broken.parameters, broken.function, builtin=True)
    with pytest.raises(KeyError):
        result_of(ours)


def test_what_no_endpoint_takes_is_refused_at_once():
    async def later(): ...

    def anything(*values): ...

    for make in (
        partial(tk.tool("two words"), len),
        partial(tk.tool, later),
        partial(tk.tool, anything),
    ):
        with pytest.raises(tk.ToolError):
            make()


def test_results_are_text_and_long_ones_are_cut_with_their_total():
    assert result_of(tk.tool("data")(lambda: {"é": [1, None]})).text == '{"é": [1, null]}'
    text = result_of(repeat, word="x", times=10**6).text
    assert len(text) < MAX_RESULT_CHARACTERS + 100
    assert "1,000,000 characters" in text


def test_users_tools_run_side_by_side_and_answer_in_order():
    everyone = threading.Barrier(3, timeout=10)

    def meet(number: int):
        everyone.wait()
        return number

    calls = [tk.ToolCall(str(n), "meet", {"number": n}) for n in range(3)]
    assert [result.text for result in tk.Toolbox([meet]).run_all(calls)] == ["0", "1", "2"]
