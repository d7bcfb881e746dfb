import functools
import hashlib
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import openpyxl
import pandas as pd
import pytest
from corpora import corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import chain, chains

from textflow_kit import Dataset, Question, TextflowError, load_dataset, parse
from textflow_kit.questions import published

EXPECTED = [
    Question("tea", "1", "How many nodes, in all?", "3", "topological"),
    Question("tea", "2", "Où va l'étape 1 – déjà?", "Step 2; Step 3", "flow"),
]
CSV = """id,chart,question,answer,type
1,charts/tea.mmd,"How many nodes, in all?",3,topological
2,charts/tea.mmd,Où va l'étape 1 – déjà?,Step 2; Step 3,flow
"""
TSV = """id\tchart\tquestion\tanswer\ttype
1\tcharts/tea.mmd\tHow many nodes, in all?\t3\ttopological
2\tcharts/tea.mmd\tOù va l'étape 1 – déjà?\tStep 2; Step 3\tflow
"""
SEMICOLONS = TSV.replace("Step 2; Step 3", '"Step 2; Step 3"').replace("\t", ";")
ROWS = [
    {"id": 1, "chart": "charts/tea.mmd", "question": EXPECTED[0].question, "answer": 3}
    | {"type": "topological"},
    {"ID": "2", "Chart": "charts/tea.mmd", "Question": EXPECTED[1].question}
    | {"Answer": ["Step 2", "Step 3"], "Type": "flow", "kind": None},
]


@pytest.fixture
def load(tmp_path):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/tea.mmd").write_text(chain(3), encoding="utf-8")

    def load(text, name="mine.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load_dataset(tmp_path / name)

    return load


@pytest.mark.parametrize(
    "saved",
    [
        (CSV,),
        (CSV.replace("\n", "\r\n"), "mine.CSV", "utf-8-sig"),
        (CSV.replace("\n", "\r"),),
        (SEMICOLONS, "mine.csv", "cp1252"),
        (TSV, "mine.tsv"),
        (TSV, "mine.txt", "utf-16"),
        ("sep=;\n" + SEMICOLONS,),
        ("My questions,,,,\n\n" + CSV + ",,,,\n\n",),
        (
            CSV.replace(
                "id,chart,question,answer,type", "Question ID, Chart, QUESTION ,Answer,Type"
            ),
        ),
        (CSV.replace("charts/", "charts\\"),),
        (CSV.replace("id,", "").replace("1,c", "c").replace("2,c", "c"),),
        ("\r\n\r\n".join(map(json.dumps, ROWS)), "mine.jsonl", "utf-8-sig"),
        ("\r".join(map(json.dumps, ROWS)), "mine.jsonl"),
        (CSV.replace(" ", "\xa0"),),
        (json.dumps(ROWS, indent=2), "mine.json"),
        (CSV.replace("al\n", "al,\n").replace("flow\n", "flow,\n"),),
        (SEMICOLONS.replace(";", "; ").replace(";  ", "; "),),
    ],
)
def test_questions_as_people_save_them(load, saved):
    dataset = load(*saved)
    assert (dataset.name, dataset.questions) == ("mine", EXPECTED)
    assert dataset.charts == {"tea": chain(3)}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ((CSV.replace("answer", "gold"),), "no header row"),
        ((CSV.replace('"', ""),), "line 2.*more cells"),
        ((CSV.replace('all?"', "all?"),), "line 2, cannot be read"),
        ((CSV.replace(",3,", ",,"),), "line 2, has no answer"),
        ((CSV.replace("tea", "coffee"),), "line 2: there is no file 'charts/coffee.mmd'"),
        ((CSV.replace("2,c", "1,c"),), "have the id '1'"),
        ((CSV.replace("type", "answer"),), "two columns named 'answer'"),
        (("chart,question,answer\n",), "holds no questions"),
        ((json.dumps(ROWS[0]) + "\n{oops", "mine.jsonl"), "line 2, is not valid JSON"),
        ((CSV.replace("Step 2; Step 3,flow", "Steep,Pour,"),), "line 3.*Quote any cell"),
        ((CSV.replace("Step 2; Step 3,flow", "Steep, Pour"),), "line 3.*Quote any cell"),
        (("chart;question;answer;type\ncharts/tea.mmd;Next?;Steep; Pour;",), "line 2.*Quote"),
        (("chart,question,answer,type\ncharts/tea.mmd,If hot, what then?,Pour",), "line 2.*Quote"),
        (("chart,question,answer,expected_arguments\ncharts/tea.mmd,Q,3,{}",), "expected_tool"),
        ((CSV.replace("type", "expected_arguments"),), "line 2: expected_arguments must be"),
        ((CSV, "mine.xlsx"), "no workbook"),
        ((CSV, "mine.ods"), "Save it as .xlsx"),
        (('{"a": {"qa": {}}, "a": {"qa": {}}}', "mine.json"), "key 'a' twice"),
        (('{"a": {"qa": {"1": {}, "1": {}}}}', "mine.json"), "key '1' twice"),
        (("[" * 100_000, "mine.json"), "not JSON"),
        (('{"a": {"mermaid": "graph TD"}}', "mine.json"), "entry 'a' is not in FlowVQA's format"),
    ],
)
def test_a_bad_file_names_its_fault(load, saved, message):
    with pytest.raises(TextflowError, match=message):
        load(*saved)


def test_a_type_in_another_case_is_the_same_type(load):
    assert {q.type for q in load(CSV.replace("flow", "Topological")).questions} == {"topological"}


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("question", ['"Step 1" leads where?', '"Step 1" or "Step 2"'])
def test_a_question_may_open_with_a_quoted_label(load, separator, question):
    rows = [("chart", "question", "answer"), *[("charts/tea.mmd", question, "Step 2")] * 2]
    dataset = load("\n".join(map(separator.join, rows)))
    assert [(q.question, q.answer) for q in dataset.questions] == [(question, "Step 2")] * 2


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(",;\t|"), st.lists(st.text('a,;\t|"\n ').map("a{}a".format), min_size=1))
def test_what_pandas_writes_is_read_back(tmp_path_factory, separator, texts):
    file = tmp_path_factory.mktemp("written") / "mine.csv"
    frame = pd.DataFrame({"chart": chain(3), "question": texts, "answer": texts[::-1], "type": "t"})
    frame.to_csv(file, sep=separator)
    for dataset in load_dataset(file), load_dataset(frame):
        assert [(q.question, q.answer) for q in dataset.questions] == list(
            zip(texts, texts[::-1], strict=True)
        )


def test_other_columns_and_expected_calls_are_kept_from_every_source(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"Chart": "charts/tea.mmd", "question": ["Nodes?", "Next?"], "answer": [3.0, 2.5]}
    columns |= {"Expected tool": [None, "get_next"], "expected_arguments": [None, {"node": "N1"}]}
    frame = pd.DataFrame(columns | {"Team name": ["red", None], "level": [1, 2]})
    frame.to_excel("mine.xlsx", startrow=2, startcol=1, index=False)
    for source in frame, "mine.xlsx", load_dataset(frame).save("saved"):
        first, second = load_dataset(source).questions
        assert first == Question("tea", "1", "Nodes?", "3")
        assert second == Question(
            "tea", "2", "Next?", "2.5", "other", "", "get_next", {"node": "N1"}
        )
        assert (first.columns, second.columns["Team name"]) == (
            {"Team name": "red", "level": 1},
            None,
        )


def test_a_workbooks_cells_read_as_they_are_shown(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the questions"])
    for title, answer in {"share": 0.07, "day": pd.Timestamp("2020-03-04"), "truth": True}.items():
        sheet = book.create_sheet(title)
        sheet.append(["chart", "question", "answer"])
        sheet.append(["charts/tea.mmd", title, answer])
    book["share"]["C2"].number_format = "0%"
    book.save(tmp_path / "mine.xlsx")
    answers = [q.answer for q in load_dataset(tmp_path / "mine.xlsx").questions]
    assert answers == ["7%", "2020-03-04", "true"]


def test_a_dataframe_may_hold_the_charts_themselves():
    charts = [parse(chain(3)), chain(3), chain(400)]
    frame = pd.DataFrame({"chart": charts, "question": "Nodes?", "answer": [3, 3, 400]})
    dataset = load_dataset(frame)
    assert list(dataset.charts.values()) == [chain(3), chain(400)]
    assert [q.question_id for q in dataset.questions] == ["1", "2", "1"]
    with pytest.raises(TextflowError, match="row 0, has no answer"):
        load_dataset(frame.assign(answer=None))


def test_a_question_takes_numbers_truths_and_lists():
    assert Question(7, 1, "?", 3) == Question("7", "1", "?", "3")
    assert [Question("a", "1", "?", gold).answer for gold in (True, ["A", "B"])] == ["true", "A; B"]


def test_a_drawing_never_replaces_a_users_picture(tmp_path):
    (tmp_path / "c3.png").write_bytes(b"mine")
    first, again = (chains(2).with_drawings(tmp_path) for _ in range(2))
    assert (tmp_path / "c3.png").read_bytes() == b"mine"
    assert first.picture("c3").read_bytes().startswith(b"\x89PNG")
    assert (first.images, len(list(tmp_path.iterdir()))) == (again.images, 3)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(TextflowError, match="bundled, flowvqa"):
        load_dataset("flowqa")


def test_charts_with_one_stem_stay_apart(load, tmp_path):
    (tmp_path / "tea.mmd").write_text(chain(4), encoding="utf-8")
    dataset = load("chart,question,answer\ncharts/tea.mmd,Nodes?,3\ntea.mmd,Nodes?,4")
    assert [len(parse(dataset.charts[q.key]).nodes) for q in dataset.questions] == [3, 4]


def test_the_default_is_the_bundled_set():
    dataset = load_dataset()
    assert dataset.name == "bundled"
    assert len(dataset) > 200
    assert set(dataset.keys) == set(dataset.charts)


def test_flowvqa_from_its_folder():
    dataset = load_dataset(corpus("flowvqa/test.json").parent)
    assert (dataset.name, len(dataset), len(dataset.charts)) == ("flowvqa", 1021, 103)
    pictures = list(corpus("flowvqa/images").iterdir())
    assert (len(dataset.select("topological")), len(dataset.images)) == (414, len(pictures))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(0, 9), st.integers())
def test_a_larger_sample_holds_the_smaller(limit, more, seed):
    dataset = chains(8, 5)
    small, large = (dataset.select(limit=n, seed=seed).questions for n in (limit, limit + more))
    assert len(small) == limit
    assert set(small) <= set(large)


def test_the_seed_changes_the_sample_and_an_unknown_type_is_refused():
    dataset = chains(8, 5)
    assert dataset.select(limit=9, seed=1).questions != dataset.select(limit=9).questions
    with pytest.raises(TextflowError, match="Choose from: topological"):
        dataset.select("topology")


def test_a_saved_data_set_opens_again_with_its_pictures(tmp_path):
    dataset = chains().with_drawings(tmp_path / "drawn")
    again = load_dataset(dataset.save(tmp_path / "chains"))
    assert (again.name, again.questions, again.charts) == (
        "chains",
        dataset.questions,
        dataset.charts,
    )
    assert again.picture("c3").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(TextflowError, match="new folder"):
        dataset.save(tmp_path / "chains")


def test_a_key_cannot_lead_out_of_the_folder(tmp_path):
    keys = ["../../x", "A", "a"]
    questions = [Question(key, "1", "Nodes?", "3") for key in keys]
    Dataset.from_questions("odd", questions, dict.fromkeys(keys, parse(chain(3)))).save(
        tmp_path / "d"
    )
    assert len({file.name.lower() for file in (tmp_path / "d/charts").iterdir()}) == 3
    assert [file.name for file in tmp_path.iterdir()] == ["d"]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback copy of a tiny FlowLearn: its folder, and the paths that were asked for."""
    folder, paths = tmp_path / "site/flowlearn", []
    (folder / "images").mkdir(parents=True)
    (folder / "images/7.jpeg").write_bytes(b"picture")
    content = json.dumps({"7": {"key": "7", "qa": {"1": {"Q": "Nodes?", "A1": 3}}}}).encode()
    (folder / "test.json").write_bytes(content)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            paths.append(self.path)

    handler = functools.partial(Handler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("TEXTFLOW_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(published, "SOURCE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(published.CHECKSUMS, "flowlearn", hashlib.sha256(content).hexdigest())
        yield folder, paths
        server.shutdown()


def test_a_published_set_downloads_once_and_its_pictures_on_demand(mirror):
    _, paths = mirror
    for _ in range(2):
        dataset = load_dataset("flowlearn")
        assert dataset.questions == [Question("7", "1", "Nodes?", "3")]
    assert paths == ["/flowlearn/test.json"]
    assert [dataset.picture("7").read_bytes() for _ in range(2)] == [b"picture"] * 2
    assert paths[1:] == ["/flowlearn/images/7.jpeg"]


def test_a_damaged_copy_is_downloaded_again(mirror):
    load_dataset("flowlearn")
    published.questions_file("flowlearn").write_bytes(b"{")
    assert len(load_dataset("flowlearn")) == 1


def test_a_wrong_checksum_or_a_missing_file_keeps_nothing(mirror):
    (mirror[0] / "test.json").write_bytes(b"{}")
    for name, cause in (("flowlearn", "SHA256"), ("flowvqa", "404")):
        with pytest.raises(TextflowError, match=f"Could not download.*{cause}"):
            load_dataset(name)
        assert not published.questions_file(name).exists()
