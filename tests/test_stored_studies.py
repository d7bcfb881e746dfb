"""The stored studies, and the figures drawn from them, belong to today's prompts."""

from pathlib import Path

import pytest
from corpora import corpus
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.study.fingerprints import strategy_fingerprint as fingerprint

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
ROWS = {"bundled": 960, "heldout": 156, "flowvqa": 774, "growing": 256, "ablations": 600}


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


@pytest.mark.parametrize("name", ROWS)
def test_a_study_is_whole_and_its_prompts_are_unchanged(name):
    from ablations import ABLATIONS

    study, variants = tk.example_study(name), {each.__name__: each for each in ABLATIONS}
    assert len(study.runs) == ROWS[name]
    stored = study.settings["strategies"]
    assert stored == {each: fingerprint(variants.get(each, each)) for each in stored}
    assert study.settings["models"] == {tk.connect().name: tk.connect().settings}


@pytest.mark.parametrize("name", ["bundled", "heldout"])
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


def test_other_peoples_questions_are_not_stored():
    study = tk.example_study("flowvqa")
    assert study.runs[["question", "answer", "response"]].isna().all(axis=None)
    assert not (study.path / "transcripts.jsonl").exists()


def test_the_results_page_is_current():
    corpus("flowvqa/test.json")
    import results

    assert results.page() == results.PAGE.read_text(encoding="utf-8")
