import json
from collections import Counter

import networkx as nx
import pytest
from click.testing import CliRunner
from corpora import corpus
from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk
from textflow_kit.cli import main
from textflow_kit.questions.facts import Facts
from textflow_kit.questions.generator import KINDS
from textflow_kit.questions.intents import read_intent

SHOP = """flowchart TD
    A[Take order] --> B{Paid?}
    B -->|Yes| C[Check]
    B -->|No| D[Remind]
    D --> B
    C --> E[Check]
    E --> F[Ship]
    A ~~~ F"""


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 120), st.integers())
def test_random_charts_are_sound_flowcharts(size, seed):
    chart = tk.parse(tk.random_chart(size, seed), strict=True)
    assert len({node.label for node in chart.nodes.values()}) == len(chart.nodes) == size
    assert len(nx.descendants(chart.graph, "S1")) == size - 1
    assert nx.DiGraph(chart.graph).number_of_edges() == len(chart.edges)
    for node in chart.nodes.values():
        assert (chart.graph.out_degree(node.id) > 1) == node.label.endswith("?")


def test_labels_stay_distinct_in_a_large_chart():
    assert len({n.label for n in tk.parse(tk.random_chart(4000)).nodes.values()}) == 4000


@pytest.mark.parametrize("seed", range(5))
def test_facts_agree_with_networkx(seed):
    chart = tk.parse(tk.random_chart(14, seed))
    graph, facts = chart.graph, Facts(chart)
    on_loops = {node for loop in nx.simple_cycles(graph) for node in loop}
    assert facts.loop() == bool(on_loops)
    assert facts.max_indegree() == max(degree for _, degree in graph.in_degree)
    for a in graph:
        lengths = nx.shortest_path_length(graph, a)
        assert facts.loop(a) == (a in on_loops)
        assert set(facts.previous_step(a)) == set(graph.predecessors(a))
        for b in graph:
            assert facts.shortest_path(a, b) == lengths.get(b)
            assert facts.direct_successor(a, b) == graph.has_edge(a, b)


def test_a_seed_fixes_a_data_set():
    assert tk.generate_dataset([12], seed=1) == tk.generate_dataset([12], seed=1)
    assert tk.generate_dataset([12], seed=1).charts != tk.generate_dataset([12], seed=2).charts


def test_questions_are_varied_balanced_and_survive_the_audit():
    dataset = tk.generate_dataset([25], 32, charts_per_size=6)
    answers = Counter(question.answer for question in dataset.questions)
    assert len(dataset) == 192
    assert {question.kind for question in dataset.questions} == set(KINDS)
    assert 0.35 < answers["Yes"] / (answers["Yes"] + answers["No"]) < 0.65
    found = tk.audit(dataset)
    assert found.empty
    assert found.attrs["checked"] > 80


def test_no_question_names_a_label_that_two_nodes_share():
    questions = tk.generate_questions(SHOP, 60)
    assert len(questions) > 30
    assert not any("Check" in question.question for question in questions)
    assert [q.answer for q in questions if q.kind == "edge_count"] == ["6"]


@pytest.mark.parametrize(
    "bad", [lambda: tk.random_chart(1), lambda: tk.generate_questions(SHOP, kinds=["colour"])]
)
def test_bad_requests_are_refused(bad):
    with pytest.raises(tk.TextflowError):
        bad()


def test_the_command_writes_a_data_set_that_opens(tmp_path):
    (tmp_path / "shop.mmd").write_text(SHOP, encoding="utf-8")
    for name, arguments in ("own", [str(tmp_path / "shop.mmd")]), ("random", ["--size", "9"]):
        result = CliRunner().invoke(main, ["generate", *arguments, "--out", str(tmp_path / name)])
        assert result.exit_code == 0, result.output
    assert len(tk.load_dataset(tmp_path / "own")) == 8
    assert len(tk.load_dataset(tmp_path / "random")) == 80


@pytest.mark.parametrize(
    ("question", "intent"),
    [
        ("Count the arrows.", ("edge_count", ())),
        ("Does Ship directly follow Remind?", ("direct_successor", ("Remind", "Ship"))),
        ("Is Ship immediately preceded by Remind?", ("direct_predecessor", ("Remind", "Ship"))),
        ("Can Remind be reached from Ship?", ("reachable", ("Ship", "Remind"))),
        ("What comes right before Ship?", ("previous_step", ("Ship",))),
        ("How many decision nodes are there?", None),
        ("How many boxes does the customer get?", None),
        ("Look at the billing part only. How many nodes are there?", None),
        ("Is Ship not directly after Remind?", None),
        ('How many arrows leave "Unknown step"?', None),
    ],
)
def test_only_clear_structural_questions_are_read(question, intent):
    assert read_intent(question, ["Ship", "Remind"]) == intent


def test_the_audit_allows_any_node_with_a_shared_label():
    golds = {
        'Is "Check" directly before "Ship"?': "Yes",
        'Is "Check" directly after "Remind"?': "Yes",
        "What comes directly after Remind?": "Ship",
        "What comes directly before Ship?": "Someone has a look at the parcel.",
    }
    questions = [tk.Question("shop", str(n), *pair) for n, pair in enumerate(golds.items())]
    found = tk.audit(tk.Dataset("mine", questions, {"shop": SHOP}))
    assert found[["question_id", "chart_says"]].values.tolist() == [["1", "No"], ["2", "Paid?"]]


def test_the_bundled_answers_are_not_disputed():
    assert tk.audit().empty


def test_the_audit_finds_the_nine_in_flowvqa():
    result = CliRunner().invoke(main, ["audit", str(corpus("flowvqa/test.json")), "--json"])
    found = {(r["key"], r["question_id"]): r["chart_says"] for r in json.loads(result.output)}
    assert found == {
        ("code00201", "4"): "21",
        ("instruct00719", "9"): "25",
        ("wiki00148", "7"): "25",
        ("wiki00148", "11"): "6",
        ("wiki00151", "11"): "4",
        ("wiki00542", "11"): "27",
        ("wiki00542", "14"): "3",
        ("wiki00697", "10"): "No",
        ("wiki00857", "9"): "23",
    }
