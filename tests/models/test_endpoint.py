"""Requests, replies and echoes, through the real `openai` client."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import THOUGHT, Loopback, Raw, Say, call

import textflow_kit as tk
from textflow_kit.models.model import Request, TooLongError, TransportError

CHART = "graph TD; A-->B; A-->C;"
HELLO = [{"role": "user", "content": "Hello"}]
COUNT = call("get_number_of_nodes")
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])
SERVERS = [(each, "chat") for each in ("generic", "gemini", "deepseek", "openrouter", "ollama")]
SERVERS += [("openai", "responses"), ("generic", "responses")]


@tk.tool
def owner(step: str, also: list[str] | None = None) -> str:
    """Who is responsible for a step."""
    return "Ada"


def connect(server, **options):
    return tk.connect("model", base_url=server.url, **options)


def reply_to(line, tools=(owner,), **options):
    with Loopback(line) as server:
        return connect(server, **options).reply(HELLO, tools)


def ask(server, **options):
    model, tools = connect(server, **options), tk.graph_tools(tk.parse(CHART))
    return tk.ask(CHART, "How many nodes?", model=model, strategy="tools", tools=tools)


def chat(message, **rest):
    return Raw({"choices": [{"message": message, "finish_reason": "stop"}], **rest})


def written(arguments, **rest):
    return {"function": {"name": "owner", "arguments": arguments}, **rest}


# Requests


@both_apis
def test_only_what_was_given_is_sent(api):
    with Loopback("Hi") as server:
        connect(server, api=api, temperature=None).reply(HELLO, tool_choice="required")
    expected = {"chat": {"model", "messages"}, "responses": {"model", "input", "include"}}
    assert server.requests[0].body.keys() == expected[api]


@both_apis
def test_tool_choice_is_never_sent_and_parallel_calls_only_with_tools(api):
    with Loopback("Hi", "Hi") as server:
        model = connect(server, api=api, parallel_tool_calls=False)
        model.reply(HELLO, [owner], "required")
        model.reply(HELLO)
    assert [r.body.get("parallel_tool_calls") for r in server.requests] == [False, None]
    assert "tool_choice" not in server.requests[0].body


@pytest.mark.parametrize(
    ("api", "sent"),
    [
        ("chat", {"max_tokens": 50, "reasoning_effort": "low"}),
        ("responses", {"max_output_tokens": 50, "reasoning": {"effort": "low"}}),
    ],
)
def test_settings_take_each_apis_names_and_are_recorded(api, sent):
    chosen = {"temperature": 0, "max_tokens": 50, "reasoning_effort": "low"}
    with Loopback("Hi") as server:
        model = connect(server, api=api, **chosen)
        model.reply(HELLO)
    assert server.requests[0].body.items() >= (sent | {"temperature": 0}).items()
    assert model.settings == {"base_url": server.url, "api": api, **chosen}


def test_a_reasoning_model_behind_a_proxy_teaches_the_caps_name_once():
    with Loopback("One", "Two", dialect="openai") as server:
        model = connect(server, max_tokens=50, retries=0)
        assert [model.reply(HELLO).text for _ in range(2)] == ["One", "Two"]
    assert [r.body.get("max_completion_tokens") for r in server.requests] == [None, 50, 50]


def test_a_model_without_reasoning_is_not_asked_for_it_again():
    refusal = Raw({"error": {"message": "Encrypted content is not supported here."}}, 400)
    with Loopback(lambda request: refusal if "include" in request.body else "Hi") as server:
        assert connect(server, api="responses").reply(HELLO).text == "Hi"


def test_many_threads_share_a_model_and_keep_their_connections():
    with Loopback(lambda request: request.messages[0]["content"], latency=0.02) as server:
        model, texts = connect(server), [str(number) for number in range(64)]
        with ThreadPoolExecutor(16) as pool:
            replies = pool.map(lambda text: model.reply([{"role": "user", "content": text}]), texts)
            assert [reply.text for reply in replies] == texts
    assert 1 < server.connections <= 16


# Echoes


@pytest.mark.parametrize(("dialect", "api"), SERVERS)
def test_several_rounds_satisfy_each_kind_of_server(dialect, api):
    first = Say("Let me count.", [COUNT, call("get_number_of_edges")])
    with Loopback(first, COUNT, "3", dialect=dialect) as server:
        run = ask(server, api=api)
    assert (run.answer, server.refusals) == ("3", [])
    assert run.steps[0].reply.text == "Let me count."
    assert [len(step.results) for step in run.steps] == [2, 1, 0]
    assert run.usage.input_tokens == sum(request.usage[0] for request in server.answered)


@pytest.mark.parametrize(("dialect", "api"), SERVERS)
def test_a_saved_conversation_goes_on_at_its_own_server_and_at_others(dialect, api):
    with Loopback(call("owner", step="A"), "Ada", dialect=dialect) as server:
        reply = connect(server, api=api).reply(HELLO, [owner])
        result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "Ada"}
        saved = json.loads(json.dumps([*HELLO, reply.message, result]))
        assert connect(server, api=api).reply(saved, [owner]).text == "Ada"
    assert server.refusals == []
    with Loopback("Ada", "Ada") as other:
        for other_api in ("chat", "responses"):
            tk.connect("other", base_url=other.url, api=other_api).reply(saved, [owner])
    assert THOUGHT not in json.dumps([request.body for request in other.requests])


@pytest.mark.parametrize(
    ("dialect", "api"), [s for s in SERVERS if s[0] not in ("generic", "vllm", "ollama")]
)
def test_the_strict_servers_do_notice_a_lost_echo(dialect, api):
    with Loopback(call("owner", step="A"), dialect=dialect) as server:
        model = connect(server, api=api)
        reply = model.reply(HELLO, [owner])
        echo = reply.message.pop("echo")
        if api == "responses":
            reply.message["echo"] = echo | {"output": echo["output"][1:]}
        result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "Ada"}
        with pytest.raises(tk.ModelError, match="signature|[Rr]easoning|without rs_"):
            model.reply([*HELLO, reply.message, result], [owner])


@pytest.mark.parametrize(("dialect", "api"), SERVERS)
def test_example_turns_that_no_model_made_are_accepted(dialect, api):
    example = written('{"step": "A"}', id="example01", type="function")
    messages = [
        {"role": "system", "content": "Use the tools."},
        {"role": "user", "content": "Who owns A?"},
        {"role": "assistant", "content": None, "tool_calls": [example]},
        {"role": "tool", "tool_call_id": "example01", "content": "Ada"},
        {"role": "assistant", "content": "Ada"},
        {"role": "user", "content": "Who owns B?"},
    ]
    before = json.dumps(messages)
    with Loopback(call("owner", step="B"), "Ada", dialect=dialect) as server:
        model, tools = connect(server, api=api), tk.Toolbox([owner])
        reply = model.reply(messages, tools)
        assert json.dumps(messages) == before
        messages += [reply.message, tools.run(reply.tool_calls[0])]
        assert model.reply(messages, tools).text == "Ada"


# Replies


@pytest.mark.parametrize(
    ("sent", "arguments", "unreadable"),
    [
        ("", {}, None),
        (None, {}, None),
        ("null", {}, None),
        ({"step": "A"}, {"step": "A"}, None),
        (json.dumps('{"step": "A"}'), {"step": "A"}, None),
        ('{"also": "[\\"B\\"]"}', {"also": ["B"]}, None),
        ('{"step": "[1]"}', {"step": "[1]"}, None),
        ('{"step": ', {}, '{"step": '),
        ('{"step": NaN}', {}, '{"step": NaN}'),
        (["A"], {}, '["A"]'),
        (json.dumps(json.dumps("{}")), {}, json.dumps(json.dumps("{}"))),
        pytest.param("[" * 5000, {}, "[" * 5000, id="deep"),
    ],
)
def test_arguments_in_every_form(sent, arguments, unreadable):
    reply = reply_to(chat({"tool_calls": [written(sent, id="1")]}))
    assert reply.tool_calls == [tk.ToolCall("1", "owner", arguments, unreadable)]
    assert json.loads(reply.message["tool_calls"][0]["function"]["arguments"]) == arguments


@pytest.mark.parametrize(("dialect", "api"), SERVERS)
def test_bad_calls_go_back_to_the_model_in_a_history_that_servers_take(dialect, api):
    first = [("multi_tool_use.parallel", {}, ""), ("get_direct_successors", '{"no', "same")]
    second = [(*COUNT, "same"), (*COUNT, "same"), (*COUNT, None)]
    with Loopback(first, second, "3", dialect=dialect) as server:
        run = ask(server, api=api)
    assert (run.answer, server.refusals) == ("3", [])
    assert [result.failed for result in run.steps[0].results] == [True, True]
    assert "get_number_of_nodes" in run.steps[0].results[0].text
    assert len({each.id for step in run.steps for each in step.calls}) == 5


@both_apis
@pytest.mark.parametrize(
    ("line", "finish"),
    [
        (Say("Half an ans", finish="length"), "cut_off"),
        (Say(calls=[("owner", '{"step": "Pa')], finish="length"), "cut_off"),
        (Say(calls=[call("owner", step="Pa")], usage=(10, 50)), "cut_off"),
        (Say(refusal="I can't help."), "refused"),
        (Say("So", [call("owner", step="A")], finish="content_filter"), "refused"),
        ('<tool_call>{"name": "owner"}</tool_call>', "unparsed_call"),
        ('{"name": "owner", "arguments": {"step": "A"}}', "unparsed_call"),
        ('```json\n[{"name": "owner", "parameters": {}}]\n```', "unparsed_call"),
        ('{"arguments": {"step": "A"}, "name": "owner"}', "unparsed_call"),
        ('<｜DSML｜function_calls><｜DSML｜invoke name="owner">', "unparsed_call"),
        ("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>owner", "unparsed_call"),
        ("<|tool_call_begin|>functions.owner:0<|tool_call_argument_begin|>{}", "unparsed_call"),
        ('[who(step="Pack")]', "unparsed_call"),
        ('Let me look.\n```python\nowner(step="Pack (twice)")\n```', "unparsed_call"),
        ("<start_function_call>call:owner{}", "unparsed_call"),
        ('{"tool": "owner", "args": {"step": "A"}}', "unparsed_call"),
        ("{'name': 'owner', 'arguments': {}}", "unparsed_call"),
        ('Action: owner\nAction Input: {"step": "A"}', "unparsed_call"),
        ('owner[ARGS]{"step": "A"}', "unparsed_call"),
        ('<owner step="A"/>', "unparsed_call"),
        ('print(default_api.owner(step="A"))', "unparsed_call"),
        ('{"answer": "Ada", "tool": "owner"}', "done"),
        ("gcd(12, 0)", "done"),
        ('owner(step="Pack") says Ada (the lead)', "done"),
        ('{"name": "Ada", "steps": 3}', "done"),
    ],
)
def test_a_reply_that_is_not_done_has_no_calls(api, line, finish):
    reply = reply_to(line, api=api, max_tokens=50)
    assert (reply.finish, reply.tool_calls) == (finish, [])
    assert "tool_calls" not in reply.message
    assert finish == "done" or "echo" not in reply.message


@pytest.mark.parametrize(
    ("choice", "finish"),
    [
        ({"finish_reason": "content_filter: PROHIBITED_CONTENT"}, "refused"),
        ({"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}, "unparsed_call"),
        (
            {"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"},
            "unparsed_call",
        ),
        ({"finish_reason": "guardrail_intervened"}, "refused"),
        ({"finish_reason": "model_context_window_exceeded"}, "cut_off"),
    ],
)
def test_a_finish_reason_counts_even_without_a_message(choice, finish):
    assert reply_to(Raw({"choices": [choice]})).finish == finish


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, ""),
        ([{"type": "thinking", "thinking": []}, {"type": "text", "text": "3"}], "3"),
        ("<think>4?</think>\n3", "3"),
        ("4?</think>3", "3"),
        ("<thought>4?</thought>3", "3"),
        ("[THINK]4?[/THINK]3", "3"),
        ("<|channel>thought\n4?<channel|>3", "3"),
        ("<Reasoning>4?</Reasoning>3", "3"),
        ("<|START_THINKING|>4?<|END_THINKING|>3", "3"),
        ("graph TD; A[THINK] --> B", "graph TD; A[THINK] --> B"),
        ("<think>4, or", ""),
        ('<think>{"name": "owner", "arguments": {}}</think>3', "3"),
    ],
)
def test_thinking_is_no_part_of_the_text(content, text):
    reply = reply_to(chat({"content": content}))
    assert (reply.text, reply.message["content"], reply.finish) == (text, text, "done")


def test_commentary_is_no_part_of_a_final_answer():
    def item(phase, text):
        parts = [{"type": "output_text", "text": text}]
        return {"type": "message", "phase": phase, "content": parts}

    output = [item("commentary", "Perhaps 4."), item("final_answer", "3")]
    assert reply_to(Raw({"output": output}), api="responses").text == "3"


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, (None, None, None, None, None)),
        ({"prompt_tokens": 9, "completion_tokens": 2}, (9, 2, None, None, None)),
        (
            {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 30},
            (9, 21, None, None, None),
        ),
        ({"prompt_tokens": "9", "prompt_tokens_details": 4}, (None, None, None, None, None)),
        (
            {
                "prompt_tokens": 90,
                "completion_tokens": 20,
                "total_tokens": 110,
                "prompt_tokens_details": {"cached_tokens": 50, "cache_write_tokens": 30},
                "completion_tokens_details": {"reasoning_tokens": 15},
            },
            (90, 20, 50, 30, 15),
        ),
    ],
)
def test_usage_is_counted_once_or_unknown(usage, expected):
    assert reply_to(chat({"content": "3"}, usage=usage)).usage == tk.Usage(*expected)
    renamed = json.dumps(usage).replace("prompt", "input").replace("completion", "output")
    answer = Raw({"output": [], "usage": json.loads(renamed)})
    assert reply_to(answer, api="responses").usage == tk.Usage(*expected)


def test_a_prompt_that_ollama_cut_is_too_long():
    with Loopback(lambda _: Say("7", usage=(4096, 1)), dialect="ollama") as server:
        long = [{"role": "user", "content": "A --> B\n" * 3000}]
        with pytest.raises(TooLongError, match="OLLAMA_CONTEXT_LENGTH"):
            connect(server).reply(long)


def test_a_prompt_that_stops_growing_elsewhere_gives_a_warning():
    script = Say(calls=[COUNT], usage=(4000, 9)), Say("7", usage=(4000, 1))
    with Loopback(*script) as server, pytest.warns(UserWarning, match="dropping messages"):
        ask(server)


LEAVES = st.sampled_from(
    [None, True, 1, -1, "", "x", "text", "message", "length", [], {}, [1], [{}]]
)


@both_apis
def test_any_damage_to_an_answer_gives_a_reply_or_a_transport_error(api):
    def places(value):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    answers = [Say("So", [call("owner", step="A")])]
    with Loopback(
        lambda _: answers[-1], dialect="openai" if api == "responses" else "gemini"
    ) as server:
        model = connect(server, api=api, retries=0)
        body = json.dumps(model.body(Request(HELLO)))
        whole = json.dumps(
            server.answer(f"/v1/{'chat/completions' if api == 'chat' else api}", {}, body).body
        )

        @settings(max_examples=150, derandomize=True, deadline=None, database=None)
        @given(st.data())
        def check(data):
            answer = json.loads(whole)
            spots = list(places(answer))
            for _ in range(2):
                parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
                parent[key] = data.draw(LEAVES)
            answers.append(Raw(answer))
            try:
                reply = model.reply(HELLO, [owner])
            except TransportError:
                return
            assert tk.Reply.from_dict(json.loads(json.dumps(reply.to_dict()))) == reply
            assert isinstance(reply.text, str)
            assert model.body(Request([*HELLO, reply.message]))

        check()
