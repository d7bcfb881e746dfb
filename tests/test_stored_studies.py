"""The stored studies, and the figures drawn from them, belong to today's prompts."""

from pathlib import Path

import pytest
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.study.fingerprints import strategy_fingerprint

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
# The rows for each model and strategy, in the order of their names.
ROWS = {
    **{"process": [160] * 2, "everyday": [100] * 2, "content": [64] * 2},
    "bundled": [120] * 4 + [360] * 4 + [120] * 4,
    **{"flowvqa": [120] * 4, "growing": [120] * 4, "pictures": [60]},
}
MODELS = [tk.connect(f"local:{name}") for name in ("smollm3", "granite", "smollm2")]


@pytest.mark.parametrize("name", ROWS)
def test_a_study_is_whole_and_its_prompts_are_unchanged(name):
    study = tk.example_study(name)
    assert list(study.runs.groupby(["model", "strategy"]).size()) == ROWS[name]
    stored = study.settings["strategies"]
    assert stored == {each: strategy_fingerprint(each) for each in stored}
    models = MODELS if name == "bundled" else MODELS[:1]
    assert study.settings["models"] == {model.name: model.settings for model in models}


@pytest.mark.parametrize("name", ["heldout", "structure", "sizes", "ablations"])
def test_the_names_of_earlier_releases_open_a_study(name):
    assert "lean" in tk.example_study(name).strategies


def test_the_study_of_the_first_release_opens_whole():
    assert len(tk.example_study("ablations").runs) == 600


def test_a_study_of_format_2_opens_whole():
    [row] = tk.load_study(Path(__file__).parent / "version2/study").summary().itertuples()
    assert (row.correct, row.runs) == (22, 24)


@pytest.mark.parametrize("name", ["process", "everyday", "content", "bundled"])
def test_the_stored_replies_lead_to_the_same_conversations_today(name):
    study = tk.example_study(name)
    for row in study.runs.itertuples():
        stored = study.run(row)
        model = ScriptedModel(*stored.replies)
        model.context_tokens = tk.connect().context_tokens
        run = tk.ask(stored.chart, stored.question, model, strategy=stored.strategy)
        assert (run.messages, run.steps, run.answer) == (
            stored.messages,
            stored.steps,
            stored.answer,
        )


@pytest.mark.parametrize("name", ["flowvqa", "pictures"])
def test_other_peoples_questions_are_not_stored(name):
    study = tk.example_study(name)
    assert study.runs[["question", "answer", "response"]].isna().all(axis=None)
    assert not (study.path / "transcripts.jsonl").exists()
    assert not any("-->" in file.read_text("utf-8") for file in study.path.iterdir())


@pytest.mark.parametrize(
    ("replies", "chained", "repeated"),
    [
        ([["In stock?"]], False, False),
        ([["In stock?", "Charge card"]], False, False),
        ([["In stock?"], ["Charge card"]], True, False),
        ([["In stock?"], ["In stock?"]], False, True),
    ],
)
def test_a_chain_is_a_new_call_after_a_result(monkeypatch, replies, chained, repeated):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import results

    calls = [[("get_next", {"node": node}) for node in nodes] for nodes in replies]
    run = tk.ask(tk.example("orders"), "What is next?", ScriptedModel(*calls, "Pack items"))
    assert (results.chains(run), results.repeats_a_call(run)) == (chained, repeated)


def test_the_published_tables_are_current(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import results

    for page, text in results.pages().items():
        assert page.read_text(encoding="utf-8") == text
