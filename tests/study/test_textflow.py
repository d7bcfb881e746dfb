"""TextFlow's flags and files, and studies that start from pictures."""

import base64
import io
import json
from pathlib import Path

import pytest
from corpora import corpus
from loopback import Loopback, error, one_call_then_answer
from PIL import Image
from studies import chain, chains, stored, textflow

from textflow_kit.study import textflow_files
from textflow_kit.study.store import Store

READINGS = Path("output/chains/mermaid/org-eye.json")
RESULTS = Path("output/chains/textflow")


def read(file):
    return json.loads(file.read_bytes())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds the data set `chains`. Each chart's picture is 100 pixels wide for each node."""
    monkeypatch.chdir(tmp_path)
    dataset = chains()
    for key in dataset.keys:
        dataset.images[key] = Path(f"{key}.png")
        Image.new("RGB", (100 * int(key[1:]), 50), "red").save(dataset.images[key])
    dataset.save("chains")


def seeing(request):
    """Reads c3 rightly, c4 with a node too many, and c5 as nonsense. Answers by counting."""
    if not request.images:
        return one_call_then_answer(request)
    nodes = (
        Image.open(io.BytesIO(base64.b64decode(request.images[0].partition(",")[2]))).width // 100
    )
    if "How many" in str(request.messages):
        return str(nodes)
    return {3: chain(3), 4: chain(5), 5: "graph TD\nA --> [[["}[nodes]


@pytest.fixture
def server():
    with Loopback(seeing) as server:
        yield server


@pytest.fixture
def cli(server):
    def cli(line, status=0):
        result = textflow(*line.split(), "--base-url", server.url)
        assert result.exit_code == status, result.output
        return result.output

    return cli


def test_reasoner_flags_write_textflows_files(cli, server):
    cli("run --dataset chains --reasoner M --textualizer Ground-Truth --input_type mermaid")
    assert not any(request.tools for request in server.requests)
    assert {(r.body["temperature"], r.body["max_tokens"]) for r in server.requests} == {(0, 4096)}
    results = read(RESULTS / "mermaid_reasoner_M_textualizer_Ground-Truth.json")
    assert list(results) == list("012345")
    question = "How many nodes are there? (c4/1)"
    expected = {"key": "c4", "question_id": "1", "question": question, "response": "3"}
    assert results["2"] == expected | {"answer": "4"}

    cli("run --dataset chains --reasoner M --tool_use --input_type graphviz --temperature 1")
    assert server.requests[-1].body["temperature"] == 1
    assert {len(request.tools) for request in server.requests[6:]} == {0, 7}
    assert "digraph" in str(server.requests[-1].messages)
    rows = textflow_files.read_results(
        RESULTS / "graphviz_reasoner_tool_use_M_textualizer_Ground-Truth.json"
    )
    assert {(row["model"], row["strategy"]) for row in rows} == {("M", "textflow")}


def test_earlier_results_and_their_decisions_are_never_lost(cli):
    file = RESULTS / "mermaid_reasoner_M_textualizer_Ground-Truth.json"
    entry = {"key": "c3", "question_id": "1", "question": "?", "response": "paid", "answer": "3"}
    textflow_files.write_json(file, {"0": entry})
    assert ".1.bak" in cli("run --dataset chains --reasoner M --limit 1")
    assert read(Path(f"{file}.1.bak")) == {"0": entry}

    judged = read(file)["0"] | {"final_decision": "Correct"}
    textflow_files.write_json(file, {"0": judged})
    assert ".bak" not in cli("run --dataset chains --reasoner M")
    assert judged in read(file).values()
    assert len(read(file)) == 6


def test_judged_results_are_read():
    rows = textflow_files.read_results(corpus("flowvqa/judged-gpt-4o.json"))
    assert (sum(row["correct"] for row in rows), len(rows)) == (671, 1021)


@pytest.mark.parametrize("flags", ["--model_name eye", "--strategy image --model eye"])
def test_the_vision_baseline_is_shown_the_picture_and_stores_none(cli, server, flags):
    assert "6 right" in cli(f"run --dataset chains {flags}")
    assert all(r.images and "Step 1" not in str(r.messages) for r in server.requests)
    assert len(read(Path("output/chains/vqa/eye.json"))) == 6
    study = Store("output/chains/vqa/eye")
    assert study.run(study.rows()[0]).outcome == "answered"
    assert b"base64" not in (study.path / "transcripts.jsonl").read_bytes()


def test_a_study_of_readings_tells_misread_charts_and_keeps_their_cost_apart(cli, server):
    said = cli("textualize --dataset chains --textualizer org/eye --output_type mermaid")
    assert "3 charts, of which 2 parse" in said
    assert read(READINGS) == {"c3": chain(3), "c4": chain(5), "c5": "graph TD\nA --> [[["}
    assert {(r.body["temperature"], r.body["max_tokens"]) for r in server.requests} == {(0, 4096)}
    reading_tokens = sum(request.usage[0] for request in server.answered)

    cli("run --dataset chains --model M --strategy textflow --textualizer org/eye --out out")
    rows = stored(Path("out"))
    assert {(r["key"], r["correct"], r["misread"], r["nodes"], r["disputed"]) for r in rows} == {
        ("c3", True, False, 3, False),
        ("c4", False, True, 4, False),
        ("c5", False, True, 5, False),
    }
    readings = {row["key"]: row for row in Store("out").readings()}
    assert (readings["c4"]["node_precision"], readings["c4"]["node_recall"]) == (0.8, 1)
    assert sum(row["input_tokens"] for row in readings.values()) == reading_tokens
    all_tokens = sum(request.usage[0] for request in server.answered)
    assert sum(row["input_tokens"] for row in rows) == all_tokens - reading_tokens


def test_textualizing_resumes_and_keeps_texts_that_it_did_not_write(cli, server):
    line = "textualize --dataset chains --model org/eye --retries 0 --concurrency 1"
    textflow_files.write_json(READINGS, {"c5": "graph TD; mine"})
    server.script = [chain(3), error(500)]
    assert "Run this again" in cli(line, status=1)
    server.script = [seeing]
    cli(line)
    READINGS.write_text(json.dumps({"c5": "graph TD; mine"}), encoding="utf-8")  # as after a kill
    cli(line)
    assert read(READINGS) == {"c3": chain(3), "c4": chain(5), "c5": "graph TD; mine"}
    assert len(server.requests) == 3
    assert "settings changed" in cli(f"{line} --temperature 1", status=1)


def test_one_picture_is_printed_or_written_but_overwrites_nothing(cli):
    assert cli("textualize c3.png --model eye") == f"{chain(3)}\n"
    cli("textualize c3.png --model eye --out c3.mmd")
    assert "exists" in cli("textualize c4.png --model eye --out c3.mmd", status=1)
    assert Path("c3.mmd").read_text(encoding="utf-8") == f"{chain(3)}\n"


def test_drawings_stand_in_for_missing_pictures(cli, server):
    chains().save("bare")
    line = "run --dataset bare --model eye --strategy image --out out"
    assert "has no picture" in cli(line, status=1)
    assert not server.requests
    cli(f"{line} --draw")
    assert len({request.images[0] for request in server.requests}) == 3


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("run --model M", 2, "--out"),
        ("run --model M --out out --strategy best", 1, "No strategy is named 'best'"),
        ("run --model M --out out --concurrency 0", 1, "concurrency"),
        ("run --dataset chains --reasoner M --textualizer T", 1, "textflow textualize"),
        ("textualize --model M", 2, "either an IMAGE or --dataset"),
        ("run --model M --out out --dry-run --limit 5", 0, "M, lean: 5 questions"),
    ],
)
def test_these_send_and_write_nothing(cli, server, line, status, message):
    assert message in cli(line, status)
    assert not (server.requests or Path("out").exists() or Path("output").exists())


def test_the_embedded_model_says_that_it_cannot_see(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("textflow_kit.models.download._build", pytest.fail)
    result = textflow("run", "--dataset", "chains", "--strategy", "image")
    assert (result.exit_code, "cannot see" in result.stderr) == (1, True)
