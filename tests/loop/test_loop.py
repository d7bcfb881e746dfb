import json

import pytest
from PIL import Image
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit.models.model import TooLongError, TransportError
from textflow_kit.strategies import TEXTFLOW_TOOLS

CHART = "graph TD; A[Mix] --> B[Bake] --> C[Serve]"
COUNT = call("get_nodes", kind="all")


def ask(*script, strategy="tools", **options):
    return tk.ask(CHART, "How many?", ScriptedModel(*script), strategy=strategy, **options)


def test_rounds_go_on_until_the_model_answers():
    run = ask(COUNT, call("get_next", node="Mix"), "Three.")
    assert (run.answer, run.outcome) == ("Three.", "answered")
    roles = [message["role"] for message in run.messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert (run.usage.input_tokens, run.usage.output_tokens, run.cost) == (300, 30, None)
    for step, request in zip(run.steps, run.model.requests, strict=True):
        assert run.messages[: step.sent] == request.messages


def test_each_call_is_answered_once_under_its_id_even_if_it_fails():
    def broken():
        raise RuntimeError("no")

    calls = [COUNT, call("nonsense"), call("has_edge", source="A"), call("broken")]
    run = ask(calls, "Done.", tools=[broken])
    answers = [message for message in run.messages if message["role"] == "tool"]
    assert [each["tool_call_id"] for each in answers] == [each.id for each in run.steps[0].calls]
    assert [result.failed for result in run.steps[0].results] == [False, True, True, True]
    assert "Use one of: get_nodes" in answers[1]["content"]


def test_the_step_limit_ends_a_run_without_an_answer():
    run = ask(lambda request: COUNT, max_steps=3)
    assert (run.answer, run.outcome, len(run.steps)) == (None, "max_steps", 3)
    assert run.messages[-1]["role"] == "tool"


@pytest.mark.parametrize("finish", ["cut_off", "refused", "unparsed_call"])
def test_an_unfinished_reply_is_no_answer(finish):
    run = ask(tk.Reply({"role": "assistant", "content": "It is"}, "It is", finish=finish))
    assert (run.answer, run.outcome) == (None, finish)


def test_an_empty_reply_and_a_long_prompt_are_outcomes():
    assert ask("").outcome == "empty"
    run = ask(TooLongError("9,000 tokens do not fit"))
    assert (run.outcome, run.notes) == ("too_long", ["9,000 tokens do not fit"])


def test_a_run_can_be_stepped_and_a_failed_step_tried_again():
    model = ScriptedModel(COUNT, TransportError("down"), "Three.")
    run = tk.start(CHART, "How many?", model=model, strategy="tools")
    assert not model.requests
    assert run.step().results[0].text == "3 nodes in the chart."
    with pytest.raises(TransportError):
        run.step()
    assert (run.outcome, len(run.steps)) == (None, 1)
    run.step()
    assert run.answer == "Three."
    with pytest.raises(tk.TextflowError, match="ended"):
        run.step()


def test_one_turn_by_hand():
    tools, messages = tk.graph_tools(tk.parse(CHART)), [{"role": "user", "content": "How many?"}]
    reply = ScriptedModel(COUNT).reply(messages, tools=tools)
    messages += [reply.message, *(tools.run(each) for each in reply.tool_calls)]
    assert messages[-1]["content"] == "3 nodes in the chart."


def test_plain_offers_nothing_and_textflow_one_round_of_seven():
    assert ask("Three.", strategy="plain").steps[0].offered == []
    run = ask(COUNT, COUNT, "Three.", strategy="textflow")
    assert [step.offered for step in run.steps] == [TEXTFLOW_TOOLS, [], []]
    assert run.steps[1].results[0].failed
    assert CHART in run.messages[1]["content"]


def test_a_follow_up_is_a_new_run_with_the_conversation_so_far():
    first = ask(call("get_next", node="Mix"), "Bake.", call("get_next", node="Bake"), "Serve.")
    before = first.to_dict() | {"messages": list(first.messages)}
    second = first.ask("And after that?")
    assert (second.question, second.answer, len(second.steps)) == ("And after that?", "Serve.", 2)
    asked = {"role": "user", "content": "Question: And after that?"}
    assert first.model.requests[2].messages == [*first.messages, asked]
    assert second.usage.input_tokens == 200
    assert first.to_dict() == before
    for ended in (ask(COUNT, max_steps=1), tk.Run.from_dict(before)):
        with pytest.raises(tk.TextflowError, match="follow-up"):
            ended.ask("Why?")


def test_a_saved_run_opens_whole(tmp_path):
    run = ask([COUNT, call("get_routes", source="Mix", target="Serve")], "Três.")
    run.save(tmp_path / "run.json")
    assert tk.load_run(tmp_path / "run.json") == run


def test_a_newer_or_foreign_file_is_refused(tmp_path):
    file = tmp_path / "run.json"
    for saved, told in ((ask("Three.").to_dict() | {"format": 99}, "newer"), ([], "not a saved")):
        file.write_text(json.dumps(saved), encoding="utf-8")
        with pytest.raises(tk.TextflowError, match=told):
            tk.load_run(file)


def test_a_transcript_keeps_text_as_text():
    chart = 'graph TD; A["#lt;img src=x onerror=alert(1)#gt;"] --> B'
    model = ScriptedModel(call("get_nodes", kind="start"), "<script>x</script>\x1b[2J")
    run = tk.ask(chart, "<b>Where</b>?", model, strategy="tools")
    html = run._repr_html_()
    assert "&lt;img src=x" in html
    assert not any(tag in html for tag in ("<img", "<script", "<b>"))
    assert "\x1b" not in str(run)
    assert "200 tokens in, 20 out · price unknown" in str(run)


def test_a_pictures_warnings_are_noted_once():
    model = ScriptedModel("graph TD; A[Pay (card)] --> B", "Two.")
    run = tk.ask(Image.new("RGB", (64, 64)), "How many?", model, strategy="plain")
    [warning] = run.chart.warnings
    assert run.notes == [str(warning)]


def test_a_chart_may_be_a_file(tmp_path, monkeypatch):
    (file := tmp_path / "a.mmd").write_text(CHART, encoding="utf-8")
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    for given in (file, str(file), "~/a.mmd", "graph TD; A --- B --- notes.txt"):
        assert len(tk.start(given, "Why?", ScriptedModel()).chart.nodes) == 3
    for name in "missing.mmd", "missing.drawio", "my chart.txt":
        with pytest.raises(tk.ParseError, match=f"no file '.*{name}'"):
            tk.start(str(tmp_path / name), "Why?", ScriptedModel())


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"question": " "}, "empty"),
        ({"question": "x" * 200_000}, "at most"),
        ({"strategy": "clever"}, "Use: lean, plain"),
        ({"strategy": "image"}, "needs a picture"),
        ({"max_steps": 0}, "at least 1"),
        ({"tools": [3]}, "not a tool"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(options, told):
    with pytest.raises(tk.TextflowError, match=told):
        tk.start(CHART, **{"question": "Why?", "model": ScriptedModel(), **options})
