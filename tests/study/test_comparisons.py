"""Repeats, labels, several folders, expected calls, scorers and the grid."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from loopback import Loopback
from scripted import ScriptedModel, call
from studies import about, chain, chains, textflow

import textflow_kit as tk

matplotlib.use("agg")


def says(text, name="scripted"):
    return ScriptedModel(lambda _: text, name=name)


def knows(name="scripted"):
    return ScriptedModel(lambda request: about(request)[1:].partition("/")[0], name=name)


def test_repeats_are_rows_of_their_own_and_can_be_added_later(tmp_path):
    model = ScriptedModel("3", "4", "5")
    tk.run_study(chains(1, 1), model, "plain", tmp_path)
    assert tk.estimate(chains(1, 1), model, "plain", tmp_path, repeats=3)["questions"].tolist() == [
        2
    ]
    study = tk.run_study(chains(1, 1), model, "plain", tmp_path, repeats=3)
    assert study.runs["repeat"].tolist() == [1, 2, 3]
    assert [study.run(row).answer for row in range(3)] == ["3", "4", "5"]
    assert study.summary()[["questions", "runs", "correct"]].values.tolist() == [[1, 3, 1]]


@pytest.mark.parametrize("charts", [1, 4])
def test_repeats_that_agree_narrow_no_interval(charts):
    dataset = chains(charts, 4)
    half = lambda: ScriptedModel(lambda request: "3" if about(request)[-1] < "3" else "4")  # noqa: E731
    once, often = (tk.run_study(dataset, [half(), knows("k")], "plain", repeats=n) for n in (1, 3))
    for table in tk.Study.summary, lambda study: study.compare("k", "scripted"):
        pd.testing.assert_frame_equal(table(once)[["low", "high"]], table(often)[["low", "high"]])


def test_labels_let_two_settings_of_a_model_stand_in_one_study(tmp_path):
    chains().save(tmp_path / "chains")
    with Loopback(lambda request: str(3 + int(request.body["temperature"]) * 9)) as server:
        for label, temperature in ("cold", 0), ("hot", 1):
            line = f"run --model m --strategy plain --repeats 2 --label {label}"
            line += f" --temperature {temperature}"
            where = "--dataset", tmp_path / "chains", "--out", tmp_path / "out"
            assert textflow(*line.split(), *where, "--base-url", server.url).exit_code == 0
        study = tk.load_study(tmp_path / "out")
        with pytest.raises(tk.TextflowError, match="settings of hot"):
            other = tk.connect("other", base_url=server.url, temperature=1.0, label="hot")
            tk.run_study(chains(), other, "plain", study.path)
    assert {request.body["model"] for request in server.requests} == {"m"}
    assert study.compare("cold", "hot")[["pairs", "wins"]].values.tolist() == [[12, 4]]


def test_two_folders_of_one_model_pair_up(tmp_path):
    folders = [tmp_path / "before", tmp_path / "after"]
    for folder, model in zip(folders, [says("3"), knows()], strict=True):
        tk.run_study(chains(), model, ["plain", "tools"], folder)
    study = tk.load_study(folders)
    assert study.summary()["model"].unique().tolist() == ["scripted (after)", "scripted (before)"]
    for names in ("after", "before"), ("scripted (after)", "scripted (before)"):
        assert study.compare(*names)[["strategy", "wins"]].values.tolist() == [
            ["plain", 4],
            ["tools", 4],
        ]
    assert [study.run(row).answer for row in study.runs.index] == study.runs["response"].tolist()
    assert "after against before" in textflow("report", *folders).output
    assert study.judge(says("Correct"), 1, everything=True).runs["correct"].all()


def test_folders_that_complete_each_other_are_pooled(tmp_path):
    tk.run_study(chains(), says("3"), "plain", tmp_path / "a/results")
    tk.run_study(chains(), knows(), "tools", tmp_path / "b/results")
    study = tk.load_study(sorted(tmp_path.glob("*/results")))
    assert set(study.runs["folder"]) == {"a/results", "b/results"}
    assert study.compare("tools", "plain")["wins"].tolist() == [4]


def test_a_version_1_folder_pairs_with_a_new_one_on_unchanged_questions(tmp_path):
    old = Path(__file__).parents[1] / "version1"
    dataset = tk.load_dataset(old / "questions")
    dataset.questions[0] = tk.Question("tea", "1", "How many edges are there?", "4")
    tk.run_study(
        dataset, says("1"), "plain", tmp_path / "new", scorer=lambda said, q: said == q.answer
    )
    study = tk.load_study([old / "study", tmp_path / "new"])
    assert study.compare("new", "study")[["pairs", "wins"]].values.tolist() == [[3, 1]]
    assert "are not paired: 1" in study.report()


def test_expected_calls_tell_a_right_call_from_a_lucky_one(tmp_path):
    def owner(step: str) -> str:
        "Who does a step."
        return {"Step 1": "Ada"}.get(step, "Bob")

    columns = {"expected_tool": "owner", "expected_arguments": '{"step": "Step 1"}'}
    frame = pd.DataFrame({"chart": chain(3), "question": list("abcd"), "answer": "Ada", **columns})
    script = [call("owner", step="Step 1"), "Ada", "Ada", call("owner", step="Step 2"), "Bob"]
    model = ScriptedModel(*script, call("nobody"), "Bob")
    scorer = lambda response, question: response == question.answer  # noqa: E731
    study = tk.run_study(
        frame, model, "tools", tmp_path, tools=[owner], scorer=scorer, concurrency=1
    )
    assert study.runs["correct"].tolist() == [True, True, False, False]
    assert study.runs["call_correct"].tolist() == [True, False, False, False]
    assert study.runs["cause"].tolist()[2:] == ["wrong_argument", "wrong_tool"]
    assert (study.summary()["call_accuracy"][0], "right call" in study.report()) == (0.25, True)
    assert study.calls()[["question_id", "tool", "arguments", "failed"]].values.tolist() == [
        ["1", "owner", {"step": "Step 1"}, False],
        ["3", "owner", {"step": "Step 2"}, False],
        ["4", "nobody", {}, True],
    ]
    printed = textflow("report", tmp_path, "--table", "calls", "--format", "csv").output
    assert pd.read_csv(io.StringIO(printed))["result"].tolist()[:2] == ["Ada", "Bob"]


def test_other_columns_group_the_runs_and_replace_none_of_the_kits():
    columns = {"level": [1, 2, 2], "cost": ["low", "low", "high"], "accuracy": "x"}
    frame = pd.DataFrame({"chart": chain(3), "question": "Nodes?", "answer": [3, 3, 4], **columns})
    study = tk.run_study(frame, says("3"), "plain")
    assert study.summary("level")[["level", "accuracy"]].values.tolist() == [[1, 1], [2, 0.5]]
    assert study.select(dataset_cost="high").runs["cost"].isna().tolist() == [True]
    assert "By accuracy" in study.report(by=["level", "accuracy"])
    assert [label.get_text() for label in study.plot_accuracy("level").get_yticklabels()] == [
        "1",
        "2",
    ]


def test_a_scorer_of_ones_own_scores_and_is_not_swapped_in_silence(tmp_path):
    def near(response, question):
        return None if question.key == "c5" else abs(int(response) - int(question.answer)) <= 1

    study = tk.run_study(chains(3, 1), says("3"), "plain", tmp_path, scorer=near)
    assert study.runs["correct"].tolist() == [True, True, pd.NA]
    with pytest.raises(tk.TextflowError, match="'scorer' has changed"):
        tk.run_study(chains(3, 1), says("3"), "plain", tmp_path)
    with pytest.raises(tk.TextflowError, match="scored by near"):
        study.rescore()
    (file := tmp_path / "my_scorer.py").write_text(
        "def never(said, q): return False", encoding="utf-8"
    )
    assert "0 of 3" in textflow("report", tmp_path, "--scorer", f"{file}:never").output


@pytest.mark.parametrize("scorer", [lambda response, question: 1 / 0, lambda *_: "yes"])
def test_a_scorer_that_fails_loses_no_reply(tmp_path, scorer):
    with pytest.raises(tk.TextflowError, match="scorer failed on question 1 about c3"):
        tk.run_study(chains(1, 1), says("3"), "plain", tmp_path, scorer=scorer)
    assert tk.load_study(tmp_path).rescore(scorer=lambda *_: True).runs["correct"].tolist() == [
        True
    ]


def test_unscored_answers_cannot_flatter_and_a_local_judge_settles_them(tmp_path, monkeypatch):
    evasive = ScriptedModel(lambda request: "3" if about(request) < "c4" else "?", name="evasive")
    scorer = lambda said, question: None if said == "?" else said == question.answer  # noqa: E731
    study = tk.run_study(chains(4, 1), [evasive, knows()], "plain", tmp_path, scorer=scorer)
    assert study.summary()[["accuracy", "at_worst", "at_best"]].values.tolist()[0] == [1, 0.25, 1]
    bounds = study.compare("evasive", "scripted")[["difference", "at_worst", "at_best"]]
    assert bounds.values.tolist() == [[0, -0.75, 0]]
    assert all(text in study.report() for text in ("25.0 to 100.0", "+0.0 to +75.0"))
    assert "[25.0 to 100.0]" in study.report(table="grid")

    vote = tk.Reply({"role": "assistant"}, "Incorrect", usage=tk.Usage(9, 1), cost=0.0)
    monkeypatch.setattr("textflow_kit.models.local.LocalModel.send", lambda *_: vote)
    judged = json.loads(textflow("report", tmp_path, "--judge", "local", "--json").stdout)
    assert (judged["summary"][0]["accuracy"], judged["overheads"][0]["cost"]) == (0.25, 0)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    models = [says("3", r"a_b & <c>|$x^$ 100% {\d}"), knows("[k]")]
    return tk.run_study(chains(), models, ["tools", "plain"], tmp_path_factory.mktemp("grid"))


def test_the_grid_has_each_models_accuracy_and_interval_under_each_strategy(grid, tmp_path):
    cell = grid.summary().iloc[-1]
    interval = f"{100 * cell.low:.1f} to {100 * cell.high:.1f}"
    options = "--table", "grid", "--format", "latex", "--label", "tab:main"
    (tmp_path / "grid.png").write_bytes(b"mine")
    for _ in range(2):
        written = textflow("report", grid.path, *options, "--figures", tmp_path).stdout
    assert r"\label{tab:main}" in written
    assert "model & plain & tools" in written
    assert written.count(rf"33.3\\{{\scriptsize ({interval})}}") == 2
    assert json.loads(grid.report("json", table="grid"))[-1]["low"] == pytest.approx(cell.low)
    assert [text.get_text() for text in grid.plot_grid().texts][-2:] == ["33.3", interval]
    assert (tmp_path / "grid.png").read_bytes() == b"mine"
    assert {file.name for file in tmp_path.glob("grid*")} == {"grid.png", "grid-2.png", "grid.pdf"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(grid, tmp_path):
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "a.tex").write_text(page % f"\n{grid.report('latex')}\n", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, input=b"")
    assert r"\newlabel{tab:grid}" in (tmp_path / "a.aux").read_text(encoding="utf-8")
