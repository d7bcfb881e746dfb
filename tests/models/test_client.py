"""`model.client()`: the plain `openai` loop makes the requests that the kit's own loop makes."""

import json

import openai
import pytest
from loopback import Loopback, Say, call
from scripted import ScriptedModel

import textflow_kit as tk

CHART = tk.parse("graph TD; A[Crème]-->B; A-->C;")
TOOLS = tk.graph_tools(CHART)
SCHEMAS = [{"type": "function", "function": tool.schema} for tool in TOOLS]
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(("dialect", "api"), [("gemini", "chat"), ("openai", "responses")])
@pytest.mark.parametrize(
    "keep", [lambda m: m, lambda m: m.model_dump(), lambda m: m.model_dump(exclude_none=True)]
)
def test_the_plain_loop_replays_what_the_kit_recorded(tmp_path, dialect, api, keep):
    first = Say("So", [call("get_number_of_nodes"), call("get_next", node="Crème")])
    with Loopback(first, call("get_number_of_edges"), "3", dialect=dialect) as server:
        model = tk.record(tk.connect("m", base_url=server.url, api=api), tmp_path / "tape.jsonl")
        run = tk.ask(CHART, "How many?", model=model, strategy="tools")

    client, messages = tk.replay(tmp_path / "tape.jsonl").client(), run.messages[:2]
    assert type(client) is openai.OpenAI
    tools = run.plan.tools
    offered = [{"type": "function", "function": tool.schema} for tool in tools]
    while True:
        completion = client.chat.completions.create(model="m", messages=messages, tools=offered)
        message = completion.choices[0].message
        if not message.tool_calls:
            break
        messages.append(keep(message))
        for each in message.tool_calls:
            asked = tk.ToolCall(each.id, each.function.name, json.loads(each.function.arguments))
            messages.append(tools.run(asked))
    assert (message.content, completion.choices[0].finish_reason) == ("3", "stop")
    assert completion.usage.prompt_tokens == run.steps[-1].usage.input_tokens


def test_a_tool_choice_reaches_the_model():
    model = ScriptedModel("Hi")
    create = model.client().chat.completions.create
    create(model="any", messages=HELLO, tools=SCHEMAS, tool_choice="required")
    assert model.requests[0].tool_choice == "required"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "No quota"),
        ({"temperature": 1}, "temperature.*tk.connect"),
        ({"stream": True}, "stream"),
    ],
)
def test_an_error_arrives_as_the_openai_packages_own(options, words):
    client = ScriptedModel(tk.ModelError("No quota")).client()
    with pytest.raises(openai.BadRequestError, match=words):
        client.chat.completions.create(model="any", messages=HELLO, **options)
