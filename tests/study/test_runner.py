import re
import shutil
import threading
import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import ScriptedModel, call
from studies import about, asked, chain, chains, get_number_of_nodes, stored

import textflow_kit as tk
from textflow_kit.models.model import UNKNOWN_USAGE, ModelError, TransportError
from textflow_kit.strategies import plain
from textflow_kit.study import store
from textflow_kit.study.runner import Design


def counting(request):
    """Says 3 without tools, and with them whatever the tool says."""
    last = request.messages[-1]
    if last["role"] == "tool":
        return last["content"]
    return call("get_number_of_nodes") if request.tools else "3"


def failing(error, *questions):
    return lambda request: error if about(request) in questions else counting(request)


class Priced(ScriptedModel):
    def price(self, usage):
        return 0.01

    def send(self, request):
        return replace(super().send(request), cost=0.01)


@pytest.fixture
def run(tmp_path):
    """Runs a study in `tmp_path`, and returns the model."""

    def run(model=None, dataset=None, strategies="plain", pace=(), **design):
        model = model or ScriptedModel(counting)
        Design(dataset or chains(), model, strategies, **design).run(tmp_path, *pace)
        return model

    return run


def test_every_model_answers_every_question_under_every_strategy(tmp_path):
    models = [ScriptedModel(counting, name=name) for name in "ab"]
    study = tk.run_study(
        chains(),
        model=models,
        strategies=["plain", "tools"],
        out=tmp_path,
        tools=[get_number_of_nodes],
    )
    rows = {asked(row): row for row in stored(tmp_path)}
    assert len(rows) == len(study.runs) == 24
    assert {row["key"] for row in rows.values() if not row["correct"]} == {"c4", "c5"}
    expected = {"answer": "4", "correct": True, "outcome": "answered", "cause": None, "cost": None}
    expected |= {"input_tokens": 200, "output_tokens": 20, "steps": 2, "calls": 1, "nodes": 4}
    assert rows["c4", "1", "b", "tools"].items() >= expected.items()


def test_a_row_reopens_as_the_run_that_it_was(run, tmp_path):
    run(strategies=["tools", "lean"])
    kept, dataset = store.Store(tmp_path), chains()
    for row in kept.rows():
        model = ScriptedModel(counting)
        live = tk.ask(dataset.charts[row["key"]], row["question"], model, strategy=row["strategy"])
        assert replace(kept.run(row), seconds=0).to_dict() == replace(live, seconds=0).to_dict()
    assert b"N1[Step 1] --" not in (tmp_path / "transcripts.jsonl").read_bytes()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["\\", "/chart", "/", '"', "\ud800", "\u2028", chain(3), '],"run":']))
)
def test_any_reply_and_any_id_survive_storage(tmp_path_factory, pieces):
    said, out = "".join(["3 ", *pieces]), tmp_path_factory.mktemp("study")
    dataset = chains(1, 1)
    dataset.questions[0] = replace(dataset.questions[0], question_id=said)
    Design(dataset, ScriptedModel(said), "plain").run(out, progress=False)
    kept = store.Store(out)
    assert kept.run(kept.rows()[0]).answer == said


def test_a_study_opens_after_its_line_ends_change(run, tmp_path):
    run()
    for file in tmp_path.glob("*.json*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    kept = store.Store(tmp_path)
    assert kept.run(kept.rows()[-1]).answer == "3"
    assert not run().requests


def test_a_higher_limit_and_a_new_strategy_ask_only_what_is_new(run, tmp_path):
    assert len(run(limit=2).requests) == 2
    assert len(run(limit=5).requests) == 3
    assert len(run(limit=5, strategies=["plain", "tools"]).requests) == 10
    assert not run(limit=3).requests
    rows = stored(tmp_path)
    assert (len(rows), len({row["question"] for row in rows})) == (10, 5)


def test_work_goes_by_strategy_then_chart_and_within_the_models_concurrency(run):
    dataset, busy = chains(), threading.Lock()
    dataset.questions.sort(key=lambda question: question.question_id)

    def alone(request):
        assert busy.acquire(blocking=False)
        time.sleep(0.002)
        busy.release()
        return "3"

    model = ScriptedModel(alone)
    model.max_concurrency = 1
    run(model, dataset, ["plain", "tools"])
    order = [(bool(request.tools), about(request)) for request in model.requests]
    assert order == sorted(order)


def test_questions_are_asked_at_once(run):
    together = threading.Barrier(6, timeout=20)
    assert len(run(ScriptedModel(lambda _: str(together.wait()))).requests) == 6


def reworded(task):
    return plain(replace(task, question=f"Think. {task.question}"))


reworded.__name__ = "plain"


class Warm(ScriptedModel):
    settings = {"temperature": 1}


def edited(**changes):
    dataset = chains()
    dataset.questions[0] = replace(dataset.questions[0], **changes)
    return dataset


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "'seed' has changed"),
        ({"max_steps": 2}, "'max_steps' has changed"),
        ({"scores_only": True}, "'scores_only' has changed"),
        ({"tools": [tk.tool(chains)]}, "'tools' has changed"),
        ({"model": Warm(counting)}, "settings of scripted have changed.*temperature"),
        ({"strategies": reworded}, "strategy 'plain' have changed"),
        ({"dataset": replace(chains(), name="other")}, "'dataset' has changed"),
        ({"dataset": edited(question="Size?")}, "1 about c3.*has changed"),
        ({"dataset": edited(answer="9")}, "1 about c3.*has changed"),
        ({"dataset": replace(chains(), charts=chains().charts | {"c4": chain(9)})}, "about c4"),
        ({"dataset": chains(2)}, "no longer in the data set"),
    ],
)
def test_a_change_is_refused_and_leaves_the_study_alone(run, tmp_path, change, message):
    run()
    before = {file: file.read_bytes() for file in tmp_path.glob("*.json*")}
    with pytest.raises(tk.TextflowError, match=message):
        run(**change)
    assert before == {file: file.read_bytes() for file in tmp_path.glob("*.json*")}


def test_settings_may_change_while_nothing_is_answered(run, tmp_path):
    run(ScriptedModel(lambda _: TransportError("down")))
    run(Warm(counting))
    assert [row["outcome"] for row in stored(tmp_path)] == ["answered"] * 6


def test_a_lost_question_is_wrong_until_its_retry_replaces_it(run, tmp_path):
    run(ScriptedModel(failing(TransportError("hung up"), "c3/2")))
    (lost,) = (row for row in stored(tmp_path) if row["outcome"] == "error")
    assert (lost["correct"], lost["error"], lost["cause"]) == (False, "hung up", "error")
    assert list(map(about, run().requests)) == ["c3/2"]
    assert [row["outcome"] for row in stored(tmp_path)] == ["answered"] * 6
    assert store.Store(tmp_path).run(lost).answer == "3"


def test_a_dead_server_stops_the_run_and_bad_questions_do_not_block_the_rest(run, tmp_path):
    dataset = chains(2, 25)
    script = failing(TransportError("500"), *(f"c3/{n}" for n in range(26)))
    for _ in range(2):
        with pytest.raises(TransportError, match="20 failures in a row"):
            run(ScriptedModel(script), dataset, pace=[1])
    assert sum(row["outcome"] == "answered" for row in stored(tmp_path)) == 25


def test_a_fatal_error_stops_at_once_and_keeps_what_was_answered(run, tmp_path):
    model = ScriptedModel(failing(ModelError("no quota"), "c4/1"))
    with pytest.raises(ModelError, match="no quota"):
        run(model, pace=[1])
    assert (len(model.requests), len(stored(tmp_path))) == (3, 2)
    assert len(run().requests) == 4


def test_an_unparsable_chart_fails_its_own_questions_until_it_is_mended(run, tmp_path):
    run(dataset=replace(chains(), charts=chains().charts | {"c4": "graph TD\nA --> [[["}))
    failed = [row for row in stored(tmp_path) if row["outcome"] != "answered"]
    assert [(row["key"], row["correct"]) for row in failed] == [("c4", False)] * 2
    assert "line 2" in failed[0]["error"].lower()
    assert len(run().requests) == 2
    assert len(stored(tmp_path)) == 6


def test_the_budget_covers_the_folder_and_is_not_overshot_by_concurrency(run, tmp_path):
    for budget, requests in ((0.095, 10), (0.095, 0), (0.115, 2)):
        with pytest.warns(UserWarning, match="Stopped at the budget"):
            assert len(run(Priced(counting), chains(5, 10), pace=[32, budget]).requests) == requests


def test_no_budget_is_kept_at_an_unknown_price(run):
    model = ScriptedModel(counting)
    with pytest.raises(tk.TextflowError, match="price of scripted is unknown"):
        run(model, pace=[8, 1.0])
    assert not model.requests
    model = ScriptedModel(lambda _: tk.Reply({"role": "assistant"}, "3", usage=UNKNOWN_USAGE))
    model.price = lambda usage: 0.01  # but its replies give no usage
    with pytest.raises(tk.TextflowError, match="cost is unknown"):
        run(model, pace=[8, 1.0])
    assert len(model.requests) == 3


def test_one_reply_of_unknown_cost_does_not_end_a_study_with_a_budget(run):
    class Filtered(Priced):
        def send(self, request):
            reply = super().send(request)
            return (
                replace(reply, cost=None, usage=UNKNOWN_USAGE)
                if about(request) == "c3/1"
                else reply
            )

    assert len(run(Filtered(counting), pace=[8, 1.0]).requests) == 6
    assert len(run(Filtered(counting), chains(4), pace=[8, 1.0]).requests) == 2


def test_an_estimate_sends_nothing_and_counts_what_is_left(run, tmp_path):
    model = run(Priced(counting), limit=2)
    without, with_tools = tk.estimate(chains(), model, ["plain", "tools"], tmp_path).to_dict(
        "records"
    )
    assert (without["questions"], with_tools["questions"], len(model.requests)) == (4, 6, 2)
    assert (without["cost"], with_tools["cost"]) == pytest.approx((0.04, 0.12))
    assert 4 * 20 < without["input_tokens"] < with_tools["input_tokens"] / 3


@pytest.mark.parametrize("name", ["runs.jsonl", "transcripts.jsonl", "charts.jsonl"])
def test_a_torn_last_line_is_dropped(run, tmp_path, name):
    run(limit=3)
    with (tmp_path / name).open("ab") as file:
        file.write(b'{"key":"c3","que\xc3')
    assert len(store.Store(tmp_path).rows()) == 3
    assert len(run().requests) == 3
    assert len(stored(tmp_path, name)) == (3 if name == "charts.jsonl" else 6)


def test_damage_before_the_last_line_is_named(run, tmp_path):
    run()
    (tmp_path / "runs.jsonl").write_bytes(b"oops" + (tmp_path / "runs.jsonl").read_bytes())
    with pytest.raises(tk.TextflowError, match="line 1, is damaged"):
        run()


def test_a_newer_format_and_a_strangers_file_are_refused(run, tmp_path):
    (tmp_path / "runs.jsonl").write_text("mine", encoding="utf-8")
    with pytest.raises(tk.TextflowError, match="Use another folder"):
        run()
    (tmp_path / "study.json").write_text('{"format": 99}', encoding="utf-8")
    with pytest.raises(tk.TextflowError, match="newer textflow-kit"):
        run()
    assert (tmp_path / "runs.jsonl").read_bytes() == b"mine"


def test_scores_only_keeps_no_text_and_still_resumes_and_reports(tmp_path):
    def study(name, **options):
        model = ScriptedModel(lambda _: "There are 3 in this secret chart.")
        return model, tk.run_study(chains(), model, "plain", tmp_path / name, **options)

    whole = study("whole")[1].summary()
    study("direct", scores_only=True)
    store.copy_scores(tmp_path / "whole", tmp_path / "copy")
    shutil.rmtree(tmp_path / "whole")
    assert not re.search(
        "secret|Step 1|How many", str([f.read_bytes() for f in tmp_path.glob("*/*")])
    )
    for name in ("direct", "copy"):
        model, again = study(name, scores_only=True)
        assert not model.requests
        assert list(again.summary()["accuracy"]) == list(whole["accuracy"])
    with pytest.raises(tk.TextflowError, match="scores and usage only"):
        store.Store(tmp_path / "copy").run(stored(tmp_path / "copy")[0])


def test_a_mended_gold_answer_is_rescored_without_a_model(run, tmp_path):
    run(dataset=edited(answer="9"), pace=[1])
    assert (stored(tmp_path)[0]["correct"], stored(tmp_path)[0]["answer"]) == (False, "9")
    tk.load_study(tmp_path).rescore(chains())
    assert (stored(tmp_path)[0]["correct"], stored(tmp_path)[0]["cause"]) == (True, None)
    assert not run().requests
