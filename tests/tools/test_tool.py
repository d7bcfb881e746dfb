import asyncio
import itertools
import json
import math
import os
import threading
from dataclasses import dataclass
from functools import partial, update_wrapper, wraps
from typing import Annotated, Literal

import networkx as nx
import numpy as np
import pandas as pd
import pydantic
import pytest
from scripted import ScriptedModel, call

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


@pytest.mark.parametrize(
    "name", ["title", "schema", "json", "model_name", "copy", "_id", "model_config"]
)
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
    def anything(*values): ...

    def query(lock: threading.Event): ...

    class Desk:
        def owner(self, step: str): ...

    for make in (
        partial(tk.tool("two words"), len),
        partial(tk.tool, Desk.owner),
        partial(tk.tool, classmethod(anything)),
        partial(tk.tool, query),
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


KEY = "k3y-0123456789"


def owner(desk: "NoSuchType", step: str, api_key: str = "") -> "NoSuchType":  # noqa: F821
    """Who owns a step.

    Args:
        step: The label.
        api_key: For the desk.
    """
    if step == "gone":
        raise OSError(f"401 for {desk}, with {api_key}")
    return api_key == KEY


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@pytest.mark.parametrize(
    "function",
    [
        partial(owner, KEY, api_key=KEY),
        partial(partial(owner, desk={"Authorization": f"Bearer {KEY}"}), api_key=KEY),
        update_wrapper(partial(owner, KEY, api_key=KEY), owner),
        logged(partial(logged(owner), KEY, api_key=KEY)),
    ],
)
def test_a_bound_argument_is_neither_shown_nor_overridden_nor_told_in_an_error(function):
    made = tk.tool("owner")(function)
    assert made.description == "Who owns a step."
    assert made.args == {"step": {"type": "string", "description": "The label."}}
    assert result_of(made, step="Pack").text == "true"
    assert result_of(made, step="Pack", api_key="mine").failed
    assert "401" in result_of(made, step="gone").text
    assert KEY not in result_of(made, step="gone").text


def test_a_partial_has_its_functions_name():
    assert tk.Toolbox([partial(owner, "desk")]).names == ["owner"]


def test_a_default_that_is_a_secret_is_not_shown():
    @tk.tool
    def find(sort_key="created_at", token=KEY, url=f"postgres://ada:{KEY}@db/steps"):
        return [sort_key, token]

    assert list(find.args) == ["sort_key"]
    assert find() == ["created_at", KEY]


def test_a_chart_argument_is_the_runs_chart_and_hidden_from_the_model():
    @tk.tool
    def size(chart: tk.Chart, times: int = 1) -> int:
        return len(chart.nodes) * times

    assert list(size.args) == ["times"]
    assert size(tk.parse("graph TD; A-->B"), 2) == 4
    assert result_of(size).failed
    for text, nodes in [("graph TD; A-->B", "2"), ("graph TD; A-->B-->C", "3")]:
        model = ScriptedModel(call("size"), "Done")
        run = tk.ask(text, "How big?", model, strategy="tools", tools=[size])
        assert run.steps[0].results[0].text == nodes


@pytest.mark.parametrize(
    "entry",
    ["step : Its label.", "step(str): Its label.", "- step: Its label.", "* `step` - Its label."],
)
def test_arguments_are_described_in_any_usual_way(entry):
    def walk(step: str, depth: Annotated[int, "How far."] | None = None): ...

    walk.__doc__ = f"Walk.\n\nArgs:\n    {entry}\n"
    made = tk.tool(walk)
    assert made.description == "Walk."
    assert [each["description"] for each in made.args.values()] == ["Its label.", "How far."]


def test_a_tagged_union_may_come_as_text_and_null_means_not_given():
    class Cat(pydantic.BaseModel):
        kind: Literal["cat"]

    class Dog(pydantic.BaseModel):
        kind: Literal["dog"]

    @tk.tool
    def feed(
        pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")],
        tag: str = None,
        bowls: int = 2,
        grams: int | None = 50,
    ):
        return [pet.kind, tag, bowls, grams]

    result = result_of(feed, pet='{"kind": "dog"}', tag=None, bowls=None, grams=None)
    assert json.loads(result.text) == ["dog", None, 2, None]


class Rows:
    def __init__(self):
        self.numbers = range(2000)


async def later():
    await asyncio.sleep(0)
    return range(2000)


async def one_by_one():
    for number in range(2000):
        yield number


@pytest.mark.parametrize(
    "function",
    [
        lambda: pd.DataFrame({"number": range(2000)}),
        lambda: {"rows": pd.Series(range(2000))},
        lambda: np.arange(2000),
        lambda: iter(dict.fromkeys(range(2000))),
        lambda: [map(int, range(2000))],
        lambda: Rows(),
        later,
        logged(later),
        one_by_one,
    ],
)
def test_the_model_gets_all_of_a_results_data_even_inside_an_event_loop(function):
    async def as_in_a_notebook():
        return result_of(tk.tool("data")(function))

    text = asyncio.run(as_in_a_notebook()).text
    assert all(str(number) in text for number in (500, 1000, 1500))


def test_an_endless_result_is_an_error():
    assert result_of(tk.tool("count")(lambda: itertools.count())).failed


DESK_TOKEN = KEY


@dataclass
class Desk:
    rows: object = None
    key: str = KEY

    def fail(self):
        raise OSError(f"401 for {self.key}")


def fail_with(login):
    raise OSError(f"401 for {login}")


@pytest.mark.parametrize(
    "function",
    [
        Desk().fail,
        lambda: fail_with(DESK_TOKEN),
        lambda: fail_with(os.environ["DESK_API_KEY"]),
        partial(fail_with, ("ada", KEY)),
        partial(fail_with, Desk()),
        partial(lambda api_key: {"asked": f"https://desk.invalid/{api_key}"}, api_key=KEY),
    ],
)
def test_a_key_that_a_tool_holds_is_in_no_error_or_result(monkeypatch, function):
    monkeypatch.setenv("DESK_API_KEY", f"{KEY}-other")
    text = result_of(tk.tool("desk")(function)).text
    assert "[hidden]" in text
    assert KEY not in text


def test_data_about_passwords_is_no_secret():
    def owner(owners, key="node-1"):
        return list(owners.values())

    owners = {"Reset password": "help-desk-2", "check_password": "Security team"}
    made = tk.tool(partial(owner, owners))
    assert list(made.args) == ["key"]
    assert json.loads(result_of(made).text) == list(owners.values())


def test_a_schema_holds_no_secret_at_any_depth_and_nothing_but_json():
    class Login(pydantic.BaseModel):
        token: str = KEY

    def walk(login: Login, dsn=f"host=db password={KEY}", limit: float = math.inf, default=1): ...

    made = tk.tool(walk)
    assert list(made.args) == ["login", "limit", "default"]
    assert KEY not in json.dumps(made.schema, allow_nan=False)
    with pytest.raises(tk.ToolError, match="token is bound"):
        tk.tool("t", args_schema=Login)(partial(lambda token: 1, token=KEY))


def test_a_chart_argument_may_be_annotated_and_there_is_only_one():
    def size(chart: Annotated[tk.Chart, "The chart."]): ...

    def same(one: tk.Chart, other: tk.Chart): ...

    assert tk.tool(size).args == {}
    with pytest.raises(tk.ToolError, match="one chart"):
        tk.tool(same)


def test_null_may_come_as_text_where_no_text_is_taken():
    def echo(depth: int | None = 1, times: int = 2, word: str = ""):
        return [depth, times, word]

    assert tk.tool(echo)(depth="null", times="None", word="None") == [None, 2, "None"]


class Steps:
    __slots__ = ()

    def __iter__(self):
        return iter(["Pack", "Ship"])


def test_objects_that_print_no_data_give_it_or_an_error():
    def text_of(value):
        return result_of(tk.tool("data")(lambda: value)).text

    assert "50,50" in text_of(Desk(pd.DataFrame({"number": range(100)})))
    assert text_of(Desk(3, "")) == "Desk(rows=3, key='')"
    assert text_of(Steps()) == '["Pack", "Ship"]'
    assert json.loads(text_of(nx.DiGraph(["AB"]))) == {"A": {"B": {}}, "B": {}}
    assert text_of(tk.parse("graph TD; A-->B")) == "graph TD; A-->B"
    assert "shows no data" in text_of(object())
