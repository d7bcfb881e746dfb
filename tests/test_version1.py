"""Runs, recordings and studies that version 0.1.0 wrote open whole. See version1/README.md."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scripted import ScriptedModel
from studies import stored

import textflow_kit as tk
from textflow_kit.study.store import copy_scores

FILES = Path(__file__).parent / "version1"
TEA = (FILES / "questions/tea.mmd").read_text(encoding="utf-8")


class Priced(ScriptedModel):
    settings = {"temperature": 0}

    def price(self, usage):
        return 0.01

    def send(self, request):
        return replace(super().send(request), cost=0.01)


def owner(step: str) -> str:
    "Who does a step."
    return "Ada"


def read(name):
    return json.loads((FILES / name).read_bytes())


def assert_holds(new, old):
    """All that is in `old` is in `new`, which may have further fields."""
    if isinstance(old, dict):
        for name in old.keys() - {"format"}:
            assert_holds(new[name], old[name])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    elif old is None:
        assert pd.isna(new)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old)


def in_order(rows):
    return sorted(rows, key=lambda row: (row["strategy"], row["key"], row["question_id"]))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FILES / "study", tmp_path / "study")


def test_a_saved_run_opens_whole():
    run = tk.load_run(FILES / "run.json")
    assert_holds(run.to_dict(), read("run.json"))
    assert "get_number_of_nodes" in str(run)


def test_a_recording_replays_whole():
    model, (header, plain, _, with_tool) = (
        tk.replay(FILES / "recording.jsonl"),
        stored(FILES, "recording.jsonl"),
    )
    assert (model.name, model.settings) == (header["model"], header["settings"])
    run = tk.ask(TEA, "How many nodes are there?", model, strategy="plain")
    assert_holds(run.to_dict()["steps"][0]["reply"], plain["reply"])
    assert tk.ask(TEA, "Is it enormous?", model, strategy="plain").outcome == "too_long"
    reply = model.reply([{"role": "user", "content": "Count the nodes."}], [tk.tool(owner)])
    assert reply.message == with_tool["reply"]["message"]
    assert [call.name for call in reply.tool_calls] == ["get_number_of_nodes"]


def test_a_recording_grows(tmp_path):
    file, model = shutil.copy(FILES / "recording.jsonl", tmp_path), Priced("Pour")
    questions = {"How many nodes are there?": "4", "What is last?": "Pour"}
    for recorded in lambda: tk.record(model, file), lambda: tk.replay(file):
        assert {
            q: tk.ask(TEA, q, recorded(), strategy="plain").answer for q in questions
        } == questions


@pytest.mark.parametrize("name", ["study", "read"])
def test_a_study_opens_whole_and_reports_the_same_figures(name):
    study = tk.load_study(FILES / name)
    assert_holds(study.settings, read(f"{name}/study.json"))
    assert_holds(in_order(study.runs.to_dict("records")), in_order(stored(FILES / name)))
    assert_holds(study.summary().to_dict("records"), read(f"{name}.summary.json"))
    for format in "text", "markdown", "latex", "html", "json", "csv":
        assert "scripted" in study.report(format)


def test_what_readings_and_votes_cost_is_kept():
    study = tk.load_study(FILES / "read")
    assert_holds(study.readings.to_dict("records"), stored(FILES / "read", "readings.jsonl"))
    for name, job, requests in ("read", "reading", 2), ("study", "judging", 4):
        expected = {"job": job, "requests": requests, "cost": requests * 0.01}
        assert_holds(tk.load_study(FILES / name).overheads().to_dict("records"), [expected])


def test_each_transcript_opens_whole():
    study = tk.load_study(FILES / "study")
    charts = {chart.pop("key"): chart for chart in stored(FILES / "study", "charts.jsonl")}
    for line in (FILES / "study/transcripts.jsonl").read_text(encoding="utf-8").splitlines():
        row = dict(
            zip(["key", "question_id", "model", "strategy"], json.loads(line)["id"], strict=True)
        )
        chart = charts[row["key"]]
        whole = json.loads(line.replace(r"\/chart\/", json.dumps(chart["text"].strip())[1:-1]))
        assert_holds(study.run(row).to_dict(), whole["run"] | {"chart": chart})


def test_a_study_is_rescored_and_keeps_its_judges_votes(folder):
    before = tk.load_study(folder).runs[["correct", "judge"]]
    for dataset in None, FILES / "questions":
        assert tk.load_study(folder).rescore(dataset).runs[["correct", "judge"]].equals(before)
    judged = tk.load_study(folder).judge(Priced(lambda _: "Correct", name="second"), votes=1)
    assert judged.overheads()[["model", "requests"]].values.tolist() == [
        ["judge", 4],
        ["second", 2],
    ]


def test_a_study_goes_on_with_its_lost_question_and_a_new_model(folder):
    models = [Priced("1"), Priced(lambda _: "4", name="new")]
    study = tk.run_study(FILES / "questions", models, "plain", folder, tools=[owner])
    assert [len(model.requests) for model in models] == [1, 4]
    assert (len(study.runs), set(study.runs["outcome"])) == (12, {"answered"})
    assert study.runs["cost"].sum() == pytest.approx(0.15)
    assert study.compare("scripted", "new")["wins"].tolist() == [1]
    assert all(study.run(row).answer == row.response for row in study.runs.itertuples())


def test_a_studys_scores_are_copied(tmp_path):
    copy_scores(FILES / "study", tmp_path)
    assert_holds(tk.load_study(tmp_path).summary().to_dict("records"), read("study.summary.json"))
