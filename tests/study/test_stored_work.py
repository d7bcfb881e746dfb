"""Old and new answers never mix, what can be mended is asked again, and nothing is lost."""

import json
import re
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pytest
from loopback import Loopback
from scripted import ScriptedModel
from studies import about, chain, chains, stored, textflow

import textflow_kit as tk
from textflow_kit import prompts
from textflow_kit.models.model import ModelError, TooLongError, TransportError
from textflow_kit.questions.datasets import Dataset, Question
from textflow_kit.strategies import plain
from textflow_kit.study.fingerprints import strategy_fingerprint, tool_fingerprint
from textflow_kit.study.store import copy_scores

CODE = """
import functools, re, types
import pandas as pd
import textflow_kit as tk
from textflow_kit.strategies import plain

TEAM, calls, log, cache = "red", 0, [], {}
BOSSES = {"Mix": ["Eve"], 1: {2, 3}, "other": object()}

@functools.cache
def helper(step):
    return step.upper()

def owner(step: str, site: str, api_key: str) -> str:
    "Who does a step."
    global calls
    calls += 1
    log.append(step)
    cache[step] = site
    return helper(step) + TEAM  # a comment

config = types.ModuleType("config")
config.SHIFT, config.shout = "early", lambda text: text + "!"
STEP, HOURS = re.compile("[a-z]+"), pd.DataFrame({"hours": [40]})
NOTES, WAYS = ["urgent"], {"short": lambda text: text[:5]}

def shift(desks: dict, step: str) -> str:
    "When a step is done."
    said = []
    said.append(NOTES[0] + desks["Mix"])
    return config.shout(config.SHIFT) + WAYS["short"](STEP.sub("", step)) + str(HOURS)

class People:
    TITLE = "Dr"

    @property
    def greeting(self):
        return "Dear"

class Staff(People):
    def __init__(self, deputy):
        self.deputy, self.asked, self.seen, self.born = deputy, 0, [], 1999

    def boss(self, step: str) -> str:
        "Who signs a step."
        self.asked += 1
        self.seen.append(step)
        return self.greeting + self.TITLE + BOSSES.get(step, "Ada") + self.deputy

staff = Staff("Kim")

def mine(task):
    return plain(task) if len(task.chart.nodes) < 100 else None

tools = [functools.partial(owner, site="north", api_key="first"), staff.boss]
tools.append(functools.partial(shift, {"Mix": "left"}))
"""


@pytest.fixture
def run(tmp_path):
    def run(model=None, strategies="plain", **options):
        model = model or ScriptedModel(lambda _: "3")
        return tk.run_study(chains(), model, strategies, tmp_path, progress=False, **options)

    return run


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("+ TEAM", "+ TEAM * 2", "tool 'owner'"),
        ("upper()", "lower()", "tool 'owner'"),
        ('"red"', '"blue"', "tool 'owner'"),
        ('"north"', '"south"', "tool 'owner'"),
        ('"Ada"', '"Bob"', "tool 'boss'"),
        ('"Eve"', '"Bob"', "tool 'boss'"),
        *((old, '"Bob"', "tool 'boss'") for old in ('"Kim"', '"Dr"', '"Dear"')),
        *((old, "7", "tool 'shift'") for old in ("early", "!", "a-z", "40", "urgent", "5", "left")),
        ('Staff("Kim")', 'Staff("Kim"); staff.boss("Bake"); staff.born = 2000', None),
        ("< 100", "< 50", "strategy 'mine'"),
        ("  # a comment", "\n\n", None),
        ('"first"', '"second"', None),
        ("0, [], {}", "7, ['Mix'], {'Mix': 1}", None),
    ],
)
def test_an_edit_to_a_users_code_is_refused_by_name(run, old, new, named):
    def extend(code, limit):
        exec(code, names := {})
        return run(strategies=names["mine"], tools=names["tools"], limit=limit)

    extend(CODE, 1)
    if named:
        with pytest.raises(tk.TextflowError, match=named):
            extend(CODE.replace(old, new), 2)
    else:
        assert len(extend(CODE.replace(old, new), 2).runs) == 2


def test_a_built_in_strategy_is_known_by_its_wording_alone(monkeypatch):
    before = strategy_fingerprint("plain")
    assert re.fullmatch("[0-9a-f]{16}", before)
    assert "-" not in tool_fingerprint(tk.graph_tools(tk.example())["get_number_of_nodes"])
    monkeypatch.setattr(prompts, "STYLE", "Answer in verse.")
    assert strategy_fingerprint("plain") != before


def test_a_partial_is_a_strategy(run):
    def hinted(task, hint):
        return plain(replace(task, question=f"{hint} {task.question}"))

    assert run(strategies=partial(hinted, hint="Think."), limit=1).strategies == ["hinted"]
    with pytest.raises(tk.TextflowError, match="strategy 'hinted'"):
        run(strategies=partial(hinted, hint="Guess."))


def test_a_question_that_did_not_fit_is_asked_again_with_more_room(run):
    def model(context):
        fits = lambda request: about(request) < "c4" or context > 100  # noqa: E731
        made = ScriptedModel(lambda request: "3" if fits(request) else TooLongError("Too long."))
        made.__class__ = type("Sized", (ScriptedModel,), {"settings": {"context": context}})
        return made

    assert (run(model(100)).runs["outcome"] == "too_long").sum() == 4
    assert set(run(roomy := model(200)).runs["outcome"]) == {"answered"}
    assert len(roomy.requests) == 4


def test_a_server_may_move_to_another_port_but_a_judge_that_moves_votes_anew(run):
    with Loopback(lambda _: "Correct") as first, Loopback(lambda _: "Incorrect") as second:
        for limit, server in (2, first), (4, second):
            study = run(tk.connect("m", base_url=server.url), limit=limit)
        assert (len(first.requests), len(second.requests)) == (2, 2)
        with pytest.raises(tk.TextflowError, match="settings of m have changed"):
            run(tk.connect("m", base_url=second.url.replace("/v1", "/other/v1")))
        for server, right in (first, 4), (second, 0), (first, 4):
            study.judge(tk.connect("j", base_url=server.url), 1, everything=True)
            assert study.summary()["correct"].tolist() == [right]
        assert len(first.requests) == 2 + 4


def test_a_study_without_a_folder_names_the_one_that_holds_its_work(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(ModelError, match="No quota.*out=") as raised:
        tk.run_study(chains(), ScriptedModel("3", ModelError("No quota.")), "plain", concurrency=1)
    model = ScriptedModel(lambda _: "3")
    tk.run_study(chains(), model, "plain", re.search("out='(.*)'", str(raised.value))[1])
    assert len(model.requests) == 5
    with pytest.warns(UserWarning, match="incomplete.*out="):
        tk.run_study(chains(1, 1), ScriptedModel(TransportError("Down.")), "plain")


def test_rescoring_by_a_strangers_data_set_is_an_error(run):
    with pytest.raises(tk.TextflowError, match="none of the questions"):
        run().rescore(tk.load_dataset())


def test_a_copy_of_the_scores_holds_no_text_from_errors_calls_or_columns(tmp_path):
    secret = {
        "expected_tool": "t",
        "expected_arguments": {"node": "secret"},
        "columns": {"n": "secret"},
    }
    dataset = replace(chains(), questions=[tk.Question("c3", "1", "secret?", "a secret", **secret)])
    study = tk.run_study(dataset, ScriptedModel("secret"), "plain", tmp_path / "whole")
    echo = ScriptedModel(lambda request: TransportError(f"Bad request: {request.messages}"))
    with pytest.warns(UserWarning, match="no verdict"):
        study.judge(echo, everything=True)
    assert "secret" in stored(study.path, "verdicts.jsonl")[0]["error"]
    copy_scores(study.path, tmp_path / "copy")
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "copy").iterdir())
    assert tk.load_study(tmp_path / "copy").runs["call_correct"].tolist() == [False]


def test_judging_a_file_of_textflows_keeps_all_that_it_held(tmp_path):
    entry = {"key": "a", "question_id": 1, "question": "?", "response": "Two", "answer": 1.5}
    entry |= {"decision1": "Correct", "final_decision": "Correct", "more": {"score": 0.25}}
    (file := tmp_path / "results.json").write_text(json.dumps({"0": entry}), encoding="utf-8")
    for _ in range(2):
        study = tk.load_study(file).judge(ScriptedModel("Incorrect"), 1, everything=True)
    saved = json.loads(file.read_bytes())["0"]
    assert [again["final_decision"] for again in saved.pop("judged_again")] == ["Incorrect"]
    assert saved == entry
    assert study.runs[["correct", "judge"]].values.tolist() == [[False, "scripted"]]


def test_the_folder_says_which_versions_wrote_it_and_when(run):
    settings = run(limit=1).settings
    assert settings["version"] in textflow("--version").output
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", settings["date"])
    (run(limit=1).path / "study.json").write_text(
        json.dumps(settings | {"date": "2001-01-01"}), encoding="utf-8"
    )
    grown = run().settings
    assert (grown["date"], [each["version"] for each in grown["extended"]]) == (
        "2001-01-01",
        [settings["version"]],
    )


def test_a_strategy_may_know_only_its_own_questions(run):
    hints = {each.question: each.answer for each in chains().questions}
    study = run(strategies=lambda task: plain(replace(task, question=hints[task.question])))
    assert set(study.runs["outcome"]) == {"answered"}


def test_a_question_made_in_code_is_stored_whatever_it_holds(tmp_path):
    columns = {"day": date(2026, 5, 1), "level": np.int64(2)}
    question = Question("c", "1", "How many?", None, "", "", "f", {"n": np.int64(1)}, columns)
    dataset = Dataset("mine", [question], {"c": chain(3)})
    tk.run_study(dataset, ScriptedModel(lambda _: "3"), "plain", tmp_path, progress=False)
    [row] = stored(tmp_path)
    assert row["columns"] == {"day": "2026-05-01", "level": 2}
    assert row["correct"] is None  # there is no gold answer to deny it by


def test_two_models_never_read_into_one_file(tmp_path):
    pictures, out = chains(2).with_drawings(tmp_path), tmp_path / "read.json"
    first, second = (replace(pictures, questions=[pictures.questions[at]]) for at in (0, -1))
    model = ScriptedModel(lambda _: chain(3))
    tk.textualize_dataset(first, model, out=out, progress=False)
    model.name = "another"
    with pytest.raises(tk.TextflowError, match="changed since"):
        tk.textualize_dataset(second, model, out=out, progress=False)


def test_a_drawing_or_a_data_set_destroys_no_file(tmp_path):
    (chart := tmp_path / "tea.mmd").write_text(chain(3))
    (picture := tmp_path / "tea.svg").write_text("mine")
    for _ in range(2):
        textflow("parse", chart, "--draw", picture)
    assert [file.read_text() for file in tmp_path.glob("*.bak")] == ["mine"]
    (tmp_path / "questions.csv").write_text("mine")
    assert "questions.csv exists" in textflow("generate", chart, "--out", tmp_path).output
