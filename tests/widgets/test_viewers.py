"""The stepper, the bench and the results browser, and what all four widgets promise."""

import re
from typing import Literal
from xml.etree import ElementTree

import pytest
from scripted import ScriptedModel, call
from widget_text import shown

import textflow_kit as tk
from textflow_kit.models.model import TooLongError

CHART = "graph TD\nA[Mix] --> B{Smooth?}\nB -->|Yes| C[Bake]\nB -->|No| A\nC --> D[Mix]"
LIT = "#ffe3a3"


@pytest.fixture
def run():
    model = ScriptedModel(
        [call("get_shortest_path_length", source="B", target="D"), call("nope")], "Two arrows."
    )
    return tk.ask(CHART, "How far?", model, strategy="tools")


def test_the_stepper_goes_forward_and_back(run):
    stepper = tk.Stepper(run)
    titles = [frame.title.partition(":")[0] for frame in stepper.frames]
    assert titles == ["Request 1", "Reply 1", "Result", "Error", "Request 2", "Reply 2", "The end"]
    stepper.back()
    assert stepper.position == 0 and "Two arrows." not in shown(stepper)
    assert "A[Mix] --&gt; B" in shown(stepper) and LIT not in shown(stepper)
    stepper.position = 2
    assert stepper.frame.path == ("B", "C", "D") and LIT in shown(stepper)
    stepper.position = -1
    stepper.forward()
    assert stepper.position == 6 and "Two arrows." in shown(stepper)


def test_the_stepper_shows_runs_with_no_reply():
    model = ScriptedModel(TooLongError("It does not fit."))
    run = tk.start(CHART, "Why?", model, strategy="plain")
    stepper = tk.Stepper(run, -1)
    assert "has not ended" in shown(stepper)
    stepper.load(run.finish())
    assert "Why?" in stepper.frame.html and "It does not fit." in stepper.frames[-1].html


def test_every_graph_tool_runs_from_the_benchs_own_lists():
    bench = tk.ToolBench(CHART)
    for name in set(bench.tools.names) - {"search_labels"}:
        bench.tool.value = name
        assert bench.result.call.name == name and not bench.result.failed
        assert f"&quot;name&quot;: &quot;{name}&quot;" in shown(bench)


def test_the_bench_lists_a_shared_label_by_id_and_a_decisions_own_branches():
    bench = tk.ToolBench(CHART)
    bench.tool.value = "follow_branch"
    assert [value for _, value in bench.fields["node"].options] == ["A", "Smooth?", "Bake", "D"]
    bench.fields["condition"].value = "No"
    assert bench.result.path == ["B", "A"] and LIT in shown(bench)
    assert bench.call("get_indegree", node="Fry").failed
    assert bench.fields["node"].value == "Fry"


def test_the_bench_waits_for_a_required_text():
    bench = tk.ToolBench(CHART)
    bench.tool.value = "search_labels"
    assert bench.result is None and "Bad arguments" not in shown(bench)
    bench.fields["text"].value = "bake"
    assert bench.result.nodes == ["C"]


def test_the_bench_gives_a_users_tool_its_chart():
    def size(chart: tk.Chart) -> int:
        """Count the nodes."""
        return len(chart.nodes)

    assert tk.ToolBench(CHART, tools=[size]).call("size").text == "4"


@pytest.mark.parametrize(
    ("name", "arguments"), [("find_loops", {}), ("get_descendants", {"node": "n0"})]
)
def test_every_node_that_a_tool_found_is_lit(name, arguments):
    loops = "graph TD\n" + "\n".join(f"n{n} --> m{n} --> n{n} --> n{n + 1}" for n in range(20))
    chart = tk.parse(loops.removesuffix(" --> n20"))
    bench = tk.ToolBench(chart)
    bench.call(name, **arguments)
    run = tk.ask(
        chart, "Which?", ScriptedModel(call(name, **arguments), "Those."), strategy="tools"
    )
    for widget in (bench, tk.Stepper(run, 2)):
        svg = ElementTree.fromstring(re.search("(?s)<svg.*</svg>", shown(widget))[0])
        lit = [
            "".join(group.itertext())
            for group in svg[-1]
            if len(group) and group[0].get("fill") == LIT
        ]
        assert sorted(lit) == sorted(chart.nodes)


def test_the_bench_runs_a_users_tool_only_on_request():
    calls = []

    def bake(minutes: list[int], oven: Literal["gas", "fan"], note: str = "none") -> str:
        """Bake."""
        calls.append((minutes, oven, note))
        return "Baked"

    bench = tk.ToolBench(CHART, tools=[bake])
    bench.tool.value = "bake"
    bench.fields["minutes"].value, bench.fields["oven"].value = "[5, 10]", "fan"
    assert not calls and bench.result is None
    assert bench.run().text == "Baked" and calls == [([5, 10], "fan", "none")]


def study_of(out, chart=CHART, question="Q", **options):
    """Gold answers are 0, 1, 2, 3 in turn; `plain` always says 1, and `tools` 2."""
    questions = [
        tk.Question("c", f"{n:02}", f"{question} {n}: how many?", str(n % 4), "ab"[n % 2])
        for n in range(12)
    ]
    questions.append(tk.Question("c", "12", "Why?", "It makes the batter smooth in the end.", "c"))
    dataset = tk.Dataset.from_questions("d", questions, {"c": chart})
    model = ScriptedModel(lambda request: "2" if request.tools else "1")
    return tk.run_study(dataset, model, ["plain", "tools"], out, progress=False, **options)


def test_the_browser_filters_and_opens(tmp_path):
    study = study_of(tmp_path)
    browser = tk.ResultsBrowser(study, strategy="plain", verdict="right")
    assert list(browser.rows["question_id"]) == ["01", "05", "09"]
    assert browser.filter(type="a").empty and "No run passes" in shown(browser)
    assert len(browser.filter(type="all", verdict="wrong")) == 9
    assert len(browser.filter(verdict="unscored")) == 1
    assert len(browser.filter(verdict="all", search="q 1")) == 3

    rows = browser.filter(search="", versus="tools")
    assert list(rows["strategy"]) == ["plain", "tools"] * 6
    assert set(rows["question_id"]) == set(study.disagreements("plain", "tools")["question_id"])
    assert browser.open_row(3).run.question == "Q 2: how many?"
    won = browser.filter(verdict="right")
    assert list(won["question_id"]) == ["01", "05", "09"] and set(won["strategy"]) == {"plain"}
    assert list(browser.filter(verdict="wrong")["question_id"]) == ["02", "06", "10"]
    assert browser.filter(strategy="tools", verdict="all").empty
    with pytest.raises(tk.TextflowError, match="Use one of: all, plain, tools"):
        browser.filter(strategy="lean")


def test_the_browser_pages_and_says_why_a_row_does_not_open(tmp_path):
    browser = tk.ResultsBrowser(study_of(tmp_path, scores_only=True).path)
    browser._later.click()
    assert "Runs 9 to 16 of 26" in shown(browser)
    browser._buttons[0].click()
    assert "keeps scores and usage only" in shown(browser)
    assert len(browser.filter(search="c")) == 26


def test_labels_questions_and_replies_stay_text(tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    chart = tk.parse(f'digraph {{ a [label="{markup}"]; a -> b [label="{markup}"] }}')
    model = ScriptedModel(
        [call("get_shortest_path_length", source="a", target="b"), call(markup)], markup
    )
    model.name = markup
    lab = tk.QuestionLab(chart, model, strategies="tools")
    (run,) = lab.ask(markup, answer=markup)
    browser = tk.ResultsBrowser(study_of(tmp_path, chart, markup))
    browser.open_row(0)
    steppers = [tk.Stepper(run, position) for position in range(7)]
    for widget in (lab, browser, tk.ToolBench(chart), *steppers):
        for html in (shown(widget), widget._repr_mimebundle_()["text/html"]):
            assert "&lt;img" in html and "<img" not in html


def test_static_outputs_hold_nothing_that_varies(tmp_path):
    def outputs(seconds):
        reply = tk.Reply({"role": "assistant", "content": "9"}, "9", seconds=seconds)
        model = ScriptedModel(lambda request: reply)
        lab = tk.QuestionLab(model=model)
        lab.ask("How many nodes does the chart have?")
        study = tk.run_study(model=model, out=tmp_path / str(seconds), limit=3, progress=False)
        browser = tk.ResultsBrowser(study)
        widgets = [lab, browser, browser.open_row(0), tk.ToolBench()]
        bundles = [widget._repr_mimebundle_() for widget in widgets]
        return [bundle[kind] for bundle in bundles for kind in ("text/plain", "text/html")]

    first = outputs(seconds=1)
    assert first == outputs(seconds=2)
    assert "✓ right" in first[1] and "<svg" not in "".join(first)
