import json
from collections import Counter
from dataclasses import replace
from itertools import permutations

import networkx as nx
import pytest
from click.testing import CliRunner
from corpora import corpus
from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk
from textflow_kit.cli import main
from textflow_kit.questions.audit import Intent, read_intent
from textflow_kit.questions.facts import Facts
from textflow_kit.questions.generator import KINDS, PROCESS_KINDS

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


@pytest.mark.parametrize("seed", range(4))
def test_process_facts_agree_with_a_list_of_every_route(seed):
    graph = nx.gnp_random_graph(7, 0.25, seed, directed=True)
    chart = tk.Chart.from_networkx(nx.relabel_nodes(graph, lambda n: f"N{n}"))
    graph, facts = chart.graph, Facts(chart)
    for a, b, via in permutations(graph, 3):
        routes = list(nx.all_simple_paths(graph, a, b))
        before_b = {a} | nx.descendants(nx.restricted_view(graph, [b], []), a)
        assert facts.route_count(a, b) == len(routes)
        assert facts.always_leads(a, b) == all(nx.has_path(graph, node, b) for node in before_b)
        if routes:
            assert facts.longest_route(a, b) == max(map(len, routes)) - 1
            assert facts.required(a, b, via) == all(via in route for route in routes)
            assert facts.required(a, b, via) == (via in facts.on_every_route(a, b))


def test_too_many_routes_to_count_make_no_question():
    chart = tk.Chart.from_networkx(nx.complete_graph("abcdefghijkl", nx.DiGraph))
    assert Facts(chart).route_count("a", "b") is None


def test_the_audit_finds_every_process_answer_that_was_changed():
    dataset = tk.generate_dataset([20], 24, charts_per_size=6, kinds="process")
    assert {(each.type, each.kind) for each in dataset.questions} == {
        ("process", kind) for kind in PROCESS_KINDS
    }
    assert tk.audit(dataset).empty
    real = [each for each in dataset.questions if each.kind != "missing"]
    other = {"Yes": "No", "No": "Yes"}
    changed = [replace(each, answer=other.get(each.answer, "no such step")) for each in real]
    found = tk.audit(replace(dataset, questions=changed))
    assert found["chart_says"].tolist() == [each.answer for each in real]


def test_a_missing_step_is_not_in_the_chart():
    chart = tk.example("incident")
    questions = tk.generate_questions(chart, 10, kinds="missing")
    assert [each.answer for each in questions] == ["no such step"] * 10
    assert not any(f'"{n.label}"' in q.question for q in questions for n in chart.nodes.values())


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
        ("Does Ship happen later than Remind?", ("before", ("Remind", "Ship"))),
        ("Does Remind always lead to Ship?", ("always_leads", ("Remind", "Ship"))),
        ("How many ways are there to Ship from Remind?", ("route_count", ("Remind", "Ship"))),
        ("Can I get from Remind to Ship without Pay?", ("avoidable", ("Remind", "Ship", "Pay"))),
        ("Is Pay required to get from Remind to Ship?", ("required", ("Remind", "Ship", "Pay"))),
        ("What is two steps before Ship?", ("steps_back", ("Ship",), ("2",))),
        ("How many arrows leave the step after Ship?", None),
        ("Is there an edge between Ship and Remind?", None),
        ("How many decision nodes are there?", None),
        ("How many boxes does the customer get?", None),
        ("Look at the billing part only. How many nodes are there?", None),
        ("Is Ship not directly after Remind?", None),
        ('How many arrows leave "Unknown step"?', None),
    ],
)
def test_only_clear_structural_questions_are_read(question, intent):
    assert read_intent(question, ["Ship", "Remind", "Pay"]) == (intent and Intent(*intent))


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
