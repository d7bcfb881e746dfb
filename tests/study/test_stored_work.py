"""Old and new answers never mix, what can be mended is asked again, and nothing is lost."""

import json
import re
from dataclasses import replace
from functools import partial

import pytest
from loopback import Loopback
from scripted import ScriptedModel
from studies import about, chains, stored, textflow

import textflow_kit as tk
from textflow_kit import prompts
from textflow_kit.models.model import ModelError, TooLongError, TransportError
from textflow_kit.strategies import plain
from textflow_kit.study.fingerprints import strategy_fingerprint, tool_fingerprint
from textflow_kit.study.store import copy_scores

CODE = """
import functools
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

class Staff:
    def boss(self, step: str) -> str:
        "Who signs a step."
        return BOSSES.get(step, "Ada")

def mine(task):
    return plain(task) if len(task.chart.nodes) < 100 else None

tools = [functools.partial(owner, site="north", api_key="first"), Staff().boss]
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
