import subprocess
import sys

import pytest
from loopback import Loopback
from pydantic import BaseModel
from scripted import ScriptedModel, call

import textflow_kit as tk

pytest.importorskip("langgraph")
from langchain_core.tools import tool as langchain_tool  # noqa: E402
from langgraph.graph import START, MessagesState, StateGraph  # noqa: E402
from langgraph.prebuilt import ToolNode, tools_condition  # noqa: E402

CHART = "graph TD; A[Mix] --> B{Smooth?} -->|Yes| C[Crème]; B -->|No| A"


@pytest.fixture
def tools():
    return tk.graph_tools(tk.parse(CHART))


def agent(model, tools, **options):
    theirs = tk.to_langchain(tools)
    chat = tk.langchain_model(model).bind_tools(theirs)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [chat.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(theirs, **options))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile()


def test_tools_keep_their_names_schemas_and_results(tools):
    from langchain_core.utils.function_calling import convert_to_openai_function

    theirs = {each.name: each for each in tk.to_langchain(tools)}
    assert [convert_to_openai_function(each) for each in theirs.values()] == [
        each.schema for each in tools
    ]
    assert theirs["get_number_of_nodes"].invoke({}).startswith("3 nodes")
    assert "Smooth?" in theirs["get_direct_successors"].invoke({"node": "mix"})


def test_a_graph_replays_what_the_kits_loop_recorded(tools, tmp_path):
    class Place(BaseModel):
        city: str

    @tk.tool
    def ship(to: Place, config: int = 1) -> dict:
        """Send it."""
        return {"to": to.city, "config": config}

    script = ScriptedModel(
        [call("get_number_of_nodes"), call("get_direct_successors", node="Fry")],
        call("ship", to={"city": "Oslo"}, config="2"),
        "Three.",
    )
    recorder = tk.record(script, tmp_path / "tape.jsonl")
    run = tk.ask(CHART, "How many?", model=recorder, strategy="tools", tools=tools + [ship])

    graph = agent(tk.replay(tmp_path / "tape.jsonl"), run.plan.tools)
    messages = graph.invoke({"messages": run.messages[:2]})["messages"]
    assert messages[-1].content == "Three."
    assert [m.status for m in messages if m.type == "tool"] == ["success", "error", "success"]
    assert messages[-1].usage_metadata["total_tokens"] == 110


def test_an_endpoints_messages_come_back_unchanged(tools):
    from textflow_kit.models.model import Request, Usage
    from textflow_kit.models.replies import Said, make_reply

    calls = [("one", "get_indegree", '{"node":"Crème"}'), ("two", "get_path", "{broken")]
    said = Said("", calls, "done", Usage(None, None), {"fields": {"reasoning": "hm"}})
    reply = make_reply(said, Request([]), "server")
    model = ScriptedModel(reply, "Done.")
    chat = tk.langchain_model(model).bind_tools(list(tools))
    first = chat.invoke("Hi")
    assert (len(first.tool_calls), len(first.invalid_tool_calls)) == (1, 1)
    assert first.usage_metadata is None
    chat.invoke([("user", "Hi"), first])
    assert model.requests[1].messages == [{"role": "user", "content": "Hi"}, reply.message]


def test_an_exception_becomes_a_message_only_when_the_tool_node_is_told_to():
    def owner(step: str) -> str:
        """Who is responsible."""
        raise KeyError(step)

    def ask(**options):
        graph = agent(ScriptedModel(call("owner", step="Mix"), "Nobody."), [owner], **options)
        return graph.invoke({"messages": "Who?"})["messages"]

    with pytest.raises(KeyError):
        ask()
    assert "KeyError" in ask(handle_tool_errors=True)[2].content


def test_langchains_tools_work_in_ask_and_in_the_chat_model():
    @langchain_tool
    def double(number: int) -> int:
        """Twice a number."""
        return 2 * number

    model = ScriptedModel([call("double", number="4"), call("double", number="x")], "8", "Hi")
    run = tk.ask(CHART, "Twice 4?", model=model, strategy="tools", tools=[double])
    good, bad = run.steps[0].results
    assert (good.text, bad.failed) == ("8", True)
    tk.langchain_model(model).bind_tools([double]).invoke("Hi")
    assert model.requests[2].tools == model.requests[0].tools[-1:]


@pytest.mark.parametrize(
    ("given", "sent", "only_one"),
    [
        (None, "auto", False),
        ("any", "required", False),
        ("get_path", "required", True),
        ({"type": "function", "function": {"name": "get_path"}}, "required", True),
    ],
)
def test_tool_choice(tools, given, sent, only_one):
    model = ScriptedModel("Hi")
    tk.langchain_model(model).bind_tools(tk.to_langchain(tools), tool_choice=given).invoke("Hi")
    assert model.requests[0].tool_choice == sent
    assert len(model.requests[0].tools) == (1 if only_one else len(tools))


def test_structured_output():
    class Count(BaseModel):
        """A count."""

        nodes: int

    chat = tk.langchain_model(ScriptedModel(call("Count", nodes=3)))
    assert chat.with_structured_output(Count).invoke("How many?") == Count(nodes=3)
    chat = tk.langchain_model(ScriptedModel("Three.", call("Count", nodes=3), "Three.", "Three!"))
    assert chat.with_structured_output(Count).invoke("How many?") == Count(nodes=3)
    with pytest.raises(tk.ModelError, match="with_structured_output"):
        chat.with_structured_output(Count).invoke("How many?")


@pytest.mark.parametrize(("dialect", "api"), [("gemini", "chat"), ("openai", "responses")])
def test_parallel_calls_can_be_turned_off(tools, dialect, api):
    both = [call("get_number_of_nodes"), call("get_number_of_edges")]
    with Loopback(both, "3", dialect=dialect) as server:
        chat = tk.langchain_model(tk.connect("m", base_url=server.url, api=api))
        chat = chat.bind_tools(list(tools), parallel_tool_calls=False)
        first = chat.invoke("Hi")
        [only] = first.tool_calls
        result = {"role": "tool", "tool_call_id": only["id"], "content": "3"}
        assert chat.invoke([("user", "Hi"), first, result]).content == "3"


def test_an_async_tool_of_langchains_runs():
    @langchain_tool
    async def double(number: int) -> int:
        """Twice a number."""
        return 2 * number

    assert tk.Toolbox([double])["double"].invoke({"number": 4}) == 8


def test_a_setting_is_refused_rather_than_dropped():
    with pytest.raises(tk.ModelError, match="temperature to tk.connect"):
        tk.langchain_model(ScriptedModel("Hi")).invoke("Hi", temperature=0)


def test_without_the_extra_the_message_says_what_to_install():
    code = "import sys; sys.modules['langchain_core'] = None\n"
    code += "import textflow_kit as tk; tk.to_langchain([])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("first", [("Count", "{broken"), ("Other", {"nodes": 2})])
def test_structured_output_asks_again_after_a_call_that_is_of_no_use(first):
    class Count(BaseModel):
        nodes: int

    with Loopback(first, ("Count", {"nodes": 3})) as server:
        chat = tk.langchain_model(tk.connect("m", base_url=server.url))
        assert chat.with_structured_output(Count).invoke("How many?") == Count(nodes=3)


def test_tools_may_be_bound_in_openais_form():
    schema = {"type": "function", "function": {"name": "count", "parameters": {}}}
    with Loopback(("count", {})) as server:
        chat = tk.langchain_model(tk.connect("m", base_url=server.url))
        assert chat.bind(tools=[schema], tool_choice="any").invoke("How many?").tool_calls
    assert server.requests[0].body["tools"] == [schema]
