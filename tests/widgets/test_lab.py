import io
import json
import threading
import time

import pytest
from ipywidgets.embed import dependency_state
from loopback import Loopback, error
from PIL import Image, ImageDraw, ImageOps
from scripted import ScriptedModel, call
from widget_text import shown, upload

import textflow_kit as tk
from textflow_kit import bundled
from textflow_kit.models.local import LocalModel
from textflow_kit.models.recording import NotRecordedError

CHART = "graph TD\nA[Mix] --> B{Smooth?}\nB -->|Yes| C[Bake]\nB -->|No| A"
DRAWIO = b"""<mxGraphModel><root><mxCell id="0"/><mxCell id="1" parent="0"/>
<mxCell id="a" value="Knead" vertex="1" parent="1"/>
<mxCell id="b" value="Rest" vertex="1" parent="1"/>
<mxCell id="e" edge="1" source="a" target="b" parent="1"/></root></mxGraphModel>"""


def saying(answer, name="scripted"):
    return ScriptedModel(lambda request: answer, name=name)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def press_ask(lab, question):
    lab.question.value = question
    lab.ask_button.click()
    lab.wait()


def test_answers_stand_side_by_side_and_are_scored():
    model = ScriptedModel("7", call("get_number_of_nodes"), "9")
    lab = tk.QuestionLab(model=model, strategies=["plain", "tools"])
    lab.examples.value = "How many nodes does the chart have?"
    assert lab.gold.value == "9"
    runs = lab.ask()
    assert [(run.strategy, run.answer) for run in runs] == [("plain", "7"), ("tools", "9")]
    assert lab.runs == runs
    page = shown(lab)
    assert page.index("✗ wrong") < page.index("✓ right") < page.index("get_number_of_nodes()")
    assert "200 tokens in" in page and "price unknown" in page and "s, live" in page


@pytest.mark.parametrize("name", ["tea", "compiler", "backup"])
def test_a_bundled_chart_is_recognised_in_any_notation(name):
    lab = tk.QuestionLab(tk.example(name), saying("1"))
    assert lab.editor.picker.value == name
    assert len(lab.examples.options) > 1


def test_editing_the_chart_redraws_it_and_forgets_the_true_answer():
    lab = tk.QuestionLab(model=saying("9"))
    lab.question.value = "how many  nodes does the chart have?"
    assert lab.gold.value == "9"
    lab.editor.source.value += "\ndelivered --> review[Ask for a review]"
    assert "Ask for a review" in shown(lab)
    assert (len(lab.chart.nodes), lab.gold.value) == (10, "")


def test_a_look_at_another_chart_keeps_ones_own():
    lab = tk.QuestionLab(CHART, saying("1"))
    lab.editor.picker.value = "tea"
    assert lab.chart.nodes == tk.example("tea").nodes
    lab.editor.picker.index = 0
    assert lab.editor.source.value == CHART


def test_a_broken_chart_shows_its_line_and_is_never_asked_about():
    model = saying("1")
    lab = tk.QuestionLab(CHART, model)
    lab.editor.source.value += "\nC --> D[oops"
    assert lab.chart is None and "line 5" in shown(lab)
    press_ask(lab, "How many?")
    assert "Mend the chart first" in shown(lab) and not model.requests


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.mmd", "graph TD\r\nA[Crème] --> B".encode("utf-16"), "Crème"),
        ("a.mmd", b"graph TD\nA --> B[oops", "line 2"),
        ("a.md", b"# Notes\n\n```mermaid\ngraph TD\nA[Knead] --> B\n```", "Knead"),
        ("a.drawio", DRAWIO, "Knead"),
        ("a.drawio", DRAWIO.replace(b' target="b"', b""), "a.drawio: "),
        ("a.PNG", b"\x89PNG", "as a PNG"),
    ],
)
def test_upload(name, content, expected):
    lab = tk.QuestionLab(CHART, saying("1"))
    upload(lab, name, content)
    lab.wait()
    assert expected in shown(lab) and "Repaired" not in shown(lab)


@pytest.mark.parametrize("how", ["uploaded", "pasted"])
def test_a_document_with_two_charts_gives_a_choice(how):
    document = "".join(f"Text.\n\n```mermaid\ngraph TD\n{a} --> B\n```\n" for a in ("One", "Two"))
    lab = tk.QuestionLab(CHART, saying("1"))
    if how == "pasted":
        lab.editor.source.value = document
    else:
        upload(lab, "notes.md", document.encode())
    assert "holds 2 charts" in shown(lab) and "One" in lab.chart.nodes
    lab.editor.picker.index += 1
    assert "Two" in lab.chart.nodes


def test_an_uploaded_picture_goes_to_the_reader_and_to_no_other_model():
    model, reader = saying("1"), saying("```mermaid\ngraph TD\nSeen --> B\n```")
    lab = tk.QuestionLab(CHART, model, reader=reader)
    upload(lab, "photo.png", tk.parse(CHART).draw(theme="light").png)
    lab.wait()
    assert "Seen" in lab.chart.nodes and lab.editor.name == "photo.png" and not model.requests


@pytest.mark.parametrize("spoilt", [False, True])
def test_with_no_reader_a_picture_is_traced_and_its_doubts_are_shown(spoilt):
    true = tk.parse("graph TD; A[Mix the flour] --> B[Bake the cake]")
    drawn = Image.open(io.BytesIO(true.draw(theme="light").png))
    picture, file = ImageOps.expand(drawn, 200, "white"), io.BytesIO()
    if spoilt:  # a line from the first box to nowhere
        ImageDraw.Draw(picture).line([(30, 262), (230, 262)], "black", 3)
    picture.save(file, "png")
    model = saying("1")
    lab = tk.QuestionLab(CHART, model)
    upload(lab, "scan.png", file.getvalue())
    lab.wait()
    assert tk.compare_charts(lab.chart, true).exact and not model.requests
    lab.editor.source.value += "\nMended"
    assert ("only a draft" in shown(lab)) == spoilt


@pytest.mark.parametrize(("reply", "gold"), [("C", "Bake"), ("Bake and Mix.", "Mix, Bake")])
def test_a_reply_is_scored_with_the_charts_ids_and_labels(reply, gold):
    lab = tk.QuestionLab(CHART, saying(reply), strategies="plain")
    lab.ask("Which node comes directly after Smooth?", gold)
    assert "✓ right" in shown(lab)


def test_the_lab_says_what_it_waits_for_and_stop_ends_the_wait():
    with Loopback(error(429, headers={"retry-after": "60"})) as server:
        model = tk.connect("busy", base_url=server.url)
        lab = tk.QuestionLab(CHART, model)
        lab.question.value = "Why?"
        lab.ask_button.click()
        until(lambda: "rate limited, again in" in shown(lab))
        first = shown(lab)
        until(lambda: shown(lab) != first)  # the clock moves
        lab.stop()
        lab.wait()
        assert len(server.requests) == 1 and "rate limited" not in shown(lab) and not lab.busy


@pytest.mark.parametrize(
    "address", ["http://mia:s3cr/et@{host}/v1", "http://{host}/v1?code=s3cr", "mia:s3cr@{host}/v1"]
)
def test_a_secret_in_the_base_url_stays_out_of_the_widgets_state(address):
    lab = tk.QuestionLab(CHART, saying("no"), strategies="plain")
    lab.options.model.label = "another model…"
    with Loopback(error(401)) as server:
        lab.options.name.value = "qwen3"
        lab.options.base_url.value = address.format(host=server.url.split("/")[2])
        assert "s3cr" not in json.dumps(dependency_state(lab))
        if "?" in address:
            press_ask(lab, "Why?")
            assert "failed" in shown(lab) and "s3cr" not in json.dumps(dependency_state(lab))
        lab.options.base_url.value = lab.options.base_url.value.replace("/v1", "/v2")
        press_ask(lab, "Why?")
        assert "Type the hidden part" in shown(lab)


def test_steps_appear_as_they_happen_and_stop_sends_nothing_more():
    release = threading.Event()

    def slow(request):
        if len(request.messages) > 2:
            release.wait(30)
        return call("count_edges", label="all")

    model = ScriptedModel(slow)
    lab = tk.QuestionLab(CHART, model, strategies=["tools", "plain"])
    lab.question.value = "How many arrows?"
    lab.ask_button.click()
    until(lambda: len(model.requests) == 2)
    assert lab.busy and "3 edges in the chart" in shown(lab)
    lab.ask_button.click()
    lab.stop_button.click()
    assert not lab.busy and "stopped" in shown(lab)
    release.set()
    lab.wait()
    assert len(model.requests) == 2 and lab.runs == []


def test_a_failure_is_shown_after_a_click_and_raised_to_code():
    lab = tk.QuestionLab(CHART, saying(tk.ModelError("No quota.")))
    press_ask(lab, "Why?")
    assert "No quota." in shown(lab) and not lab.busy
    with pytest.raises(tk.ModelError, match="No quota"):
        lab.ask("Why?")
    press_ask(lab, " ")
    assert "The question is empty" in shown(lab)


@pytest.mark.parametrize("strategy", ["tools", "textflow", "lean"])
def test_an_unticked_tool_is_neither_offered_nor_run(strategy):
    model = ScriptedModel(call("get_max_indegree"), "3")
    lab = tk.QuestionLab(CHART, model, strategies=strategy)
    lab.options.tools["get_max_indegree"].value = False
    (run,) = lab.ask("How many nodes are there?")
    assert run.steps[0].offered and "get_max_indegree" not in run.steps[0].offered
    assert run.steps[0].results[0].failed
    assert run.strategy == strategy and "Withheld: get_max_indegree." in run.notes


def test_the_model_can_be_changed():
    lab = tk.QuestionLab(CHART, [saying("a", "one"), saying("b", "two")], strategies="plain")
    lab.options.model.label = "two"
    assert lab.ask("Why?")[0].answer == "b"


class TestGoingLive:
    @pytest.fixture(autouse=True)
    def live(self, monkeypatch, tmp_path):
        monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path))
        self.live, self.tape = saying("live"), tmp_path / "tape.jsonl"
        monkeypatch.setattr(LocalModel, "send", lambda _, request: self.live.send(request))

    def lab(self, name="SmolLM3-3B"):
        tk.ask(CHART, "Old?", tk.record(saying("old", name), self.tape), strategy="plain")
        return tk.QuestionLab(CHART, tk.replay(self.tape), strategies="plain")

    def test_a_download_waits_for_consent(self):
        lab = self.lab()
        assert lab.ask("Old?")[0].answer == "old" and "when recorded" in shown(lab)
        with pytest.raises(tk.TextflowError, match="allow_download"):
            lab.ask("New?")
        press_ask(lab, "New?")
        assert " GB" in shown(lab) and not self.live.requests
        lab.download_button.click()
        lab.wait()
        assert [run.answer for run in lab.runs] == ["old", "live"]
        assert "GB" not in shown(lab) and "s, live" in shown(lab)

    def test_a_model_on_disk_needs_no_consent(self):
        LocalModel().source.path.touch()
        assert self.lab().ask("New?")[0].answer == "live"

    def test_the_recording_of_a_paid_model_never_goes_live(self):
        with pytest.raises(NotRecordedError):
            self.lab("gpt-6-luna").ask("New?")


def test_questions_tried_are_saved_as_a_data_set(tmp_path):
    lab = tk.QuestionLab(model=saying("3"), strategies="plain")
    lab.ask("How many nodes does the chart have?")
    lab.chart = CHART
    lab.ask("How many nodes?")
    lab.gold.value = "3"
    assert "✓ right" in shown(lab)
    lab.ask("Why mix?")
    with pytest.warns(UserWarning, match="Why mix"):
        saved = tk.load_dataset(lab.save(tmp_path / "mine"))
    assert [each.answer for each in saved.questions] == ["9", "3"]
    assert saved.charts[saved.questions[1].key] == CHART
    assert saved.charts["orders"] in bundled.example_files()["orders"].read_text(encoding="utf-8")

    lab.folder.value = str(tmp_path / "mine")
    lab.save_button.click()
    assert "Saved 2 questions" in shown(lab)
    assert tk.QuestionLab(model=saying("3"), dataset=tmp_path / "mine").editor.name == "orders"


def test_another_model_by_name_and_address():
    lab = tk.QuestionLab(CHART, saying("no"), strategies="plain")
    lab.options.model.label = "another model…"
    press_ask(lab, "Why?")
    assert "Type the model" in shown(lab)
    with Loopback("Because.") as server:
        lab.options.name.value, lab.options.base_url.value = "qwen3", server.url
        press_ask(lab, "Why?")
    assert (lab.runs[0].model_name, lab.runs[0].answer) == ("qwen3", "Because.")


def test_each_tool_that_can_be_unticked_is_one_that_a_strategy_offers():
    def every_tool(task):
        return tk.Plan([{"role": "user", "content": task.question}], tk.graph_tools(task.chart))

    for strategies in ["plain", "lean", "tools", "textflow"], [every_tool]:
        lab = tk.QuestionLab(CHART, ScriptedModel(lambda request: "2"), strategies=strategies)
        offered = {name for run in lab.ask("How many?") for name in run.steps[0].offered}
        assert set(lab.options.tools) == offered
