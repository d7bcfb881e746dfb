import pytest
from loopback import Loopback, Say, call, error
from PIL import Image
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.models.images import ImageError
from textflow_kit.textualizer import ReadingError

PICTURE = Image.new("RGB", (20, 20), "white")
GOOD = "flowchart TD\nA --> B\nB --> C"
BAD = "flowchart TD\nA --> B\nB --> --> C"
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


def fenced(text):
    return f"Here it is:\n```mermaid\n{text}\n```\nAnything else?"


def connect(server, **options):
    return tk.connect("eyes", base_url=server.url, **options)


@both_apis
def test_what_does_not_parse_or_was_cut_off_goes_back_with_its_line(api):
    script = fenced(BAD), Say("flowchart TD\nA --> B", finish="length"), fenced(GOOD)
    with Loopback(*script, dialect="openai") as server:
        reading = tk.textualize(PICTURE, model=connect(server, api=api))
    assert (reading.text, list(reading.chart.nodes), reading.chart.warnings) == (
        GOOD,
        ["A", "B", "C"],
        [],
    )
    _, second, third = (request.messages[-1]["content"] for request in server.requests)
    assert "line 3" in second and "B --> --> C" in second
    assert "line 2" in third and "cut off" in third
    assert [len(request.images) for request in server.requests] == [1, 1, 1]
    assert reading.usage.input_tokens == sum(request.usage[0] for request in server.answered)


@pytest.mark.parametrize("notation", ["mermaid", "graphviz", "DOT", "plantuml"])
def test_each_prompts_example_parses_without_repair_but_is_no_reading(notation):
    def copy_the_prompt(request):
        prompt = request.messages[0]["content"][-1]["text"]
        return prompt if len(request.messages) == 1 else prompt.replace("Example", "Real")

    model = ScriptedModel(copy_the_prompt)
    chart = tk.textualize(PICTURE, model, notation, max_attempts=2).chart
    assert "That is the example" in model.requests[1].messages[-1]["content"]
    assert (len(chart.nodes), len(chart.edges), chart.warnings) == (4, 4, [])


@pytest.mark.parametrize(
    "reply",
    [GOOD, f"```\n{GOOD}\n```", f"```mermaid\n{GOOD}", f"{fenced(BAD)}\nOops:\n{fenced(GOOD)}"],
)
def test_the_chart_is_found_however_it_is_wrapped(reply):
    assert tk.textualize(PICTURE, ScriptedModel(reply)).text == GOOD


@both_apis
@pytest.mark.parametrize("reply", [BAD, "Sorry", "", "flowchart TD", "digraph { A -> B }"])
def test_the_error_keeps_the_last_text_and_every_reply(api, reply):
    with Loopback(reply, reply) as server, pytest.raises(ReadingError, match="Attempt 2") as caught:
        tk.textualize(PICTURE, connect(server, api=api), max_attempts=2)
    assert (caught.value.text, len(caught.value.replies)) == (reply, 2)
    assert caught.value.usage.input_tokens == sum(request.usage[0] for request in server.answered)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([Say(refusal="No.")], "refused"),
        (["NO FLOWCHART"], "sees no flowchart"),
        ([BAD, error(400, code="context_length_exceeded")], "line 3"),
    ],
)
def test_no_attempt_is_made_that_cannot_help(script, words):
    with Loopback(*script) as server, pytest.raises(ReadingError, match=words) as caught:
        tk.textualize(PICTURE, connect(server))
    assert (len(server.requests), len(caught.value.replies)) == (len(script), 1)


def test_a_file_that_is_no_image_is_never_sent():
    model = ScriptedModel(GOOD)
    with pytest.raises(ImageError):
        tk.textualize(b"My notes", model)
    assert model.requests == []


def test_the_embedded_model_leaves_a_picture_to_tracing_and_downloads_nothing(monkeypatch):
    monkeypatch.setattr("textflow_kit.models.local.fetch", pytest.fail)
    picture = tk.parse("graph TD; Pack --> Ship").draw(theme="light").png
    assert tk.textualize(picture, "local").text == tk.textualize(picture).text


@both_apis
def test_ask_reads_with_one_model_and_answers_with_another(api):
    with Loopback(GOOD) as eyes, Loopback(call("get_number_of_nodes"), "3") as mind:
        models = {"model": connect(mind, api=api), "reader": connect(eyes, api=api)}
        run = tk.ask(PICTURE, "How many nodes?", strategy="tools", **models)
    assert (run.answer, len(run.replies)) == ("3", 3)
    assert [request.images for request in mind.requests] == [[], []]


@both_apis
def test_the_image_strategy_shows_every_tile_and_no_tools(api):
    with Loopback("3") as server:
        tall = Image.new("RGB", (50, 5000))
        run = tk.ask(tall, "How many nodes?", model=connect(server, api=api), strategy="image")
    assert (run.answer, len(server.requests[0].images), server.requests[0].tools) == ("3", 3, [])
