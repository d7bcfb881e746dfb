import json
from itertools import pairwise
from pathlib import Path

import pytest
from corpora import corpus
from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk
from textflow_kit import match

HERE = Path(__file__).parent
NODES = "How many nodes does the chart have?"
EDGES = "How many arrows are there?"
PATH = 'How many edges are on the shortest path from "Wait 15 mins" to "Step 2"?'
DEGREE = "What is the maximum indegree?"
BEFORE = 'Is "Do not ship" a direct predecessor of "Close ticket"?'
NEXT = 'What comes right after "Pack items"?'
LABELS = [
    *("Start", "Check stock", "In stock?", "Pack items", "Ship order", "Ship order abroad"),
    *("Do not ship", "Wait 15 mins", "Step 2", "Close ticket", "Seal with blue tape", "End"),
]
DUMP = "flowchart TD\n" + "\n".join(
    f'N{n}["{a}"] --> N{n + 1}["{b}"]' for n, (a, b) in enumerate(pairwise(LABELS))
)

RIGHT = [
    (NODES, "7", "7"),
    (NODES, "7", "**7**."),
    (NODES, "7", "Seven."),
    (NODES, "21", "There are twenty-one nodes."),
    (NODES, "105", "one hundred and five"),
    (NODES, "10000", "It has 10,000 nodes."),
    (NODES, "7", "There are 9 edges and 7 nodes."),
    (EDGES, "9", "There are 7 nodes and 9 edges."),
    (EDGES, "9", "Nodes: 7\nEdges: 9"),
    (NODES, "7", "7. Two of them are decisions, and 5 are actions."),
    (NODES, "7", "The chart has 7 nodes. There are 2 nodes with more than one exit."),
    (NODES, "7", "The chart has 7 nodes: 2 decision nodes, 3 process nodes and 2 terminals."),
    (NODES, "7", "There are 2 decision nodes and 5 other nodes, so 7 nodes."),
    (NODES, "7", "2 + 5 = 7"),
    (NODES, "7", "There are 7 nodes, not 8."),
    (NODES, "2", "The nodes are:\n1. Start\n2. End\n\nThat makes 2."),
    (NODES, "3", "There are 3 nodes:\n1. Start\n2. Wait 15 mins\n3. Step 2"),
    (NODES, "7", "I first counted 6 nodes, but missed one. The answer is 7."),
    (NODES, "7", "<think>maybe 6 or 8</think>7"),
    (NODES, "7", r"\boxed{7}"),
    (NODES, "7", '{"answer": 7}'),
    (PATH, "3", 'There are 3 edges between "Wait 15 mins" and "Step 2".'),
    (PATH, "3", "From Wait 15 mins to Step 2 it takes three steps."),
    (PATH, "3", "The path visits 4 nodes and has 3 edges."),
    (PATH, "3", "3 (Wait 15 mins -> A -> B -> Step 2)"),
    (PATH, "1", "It consists of a single edge."),
    (DEGREE, "3", "A has 2 incoming edges. B has 3 incoming edges. The maximum indegree is 3."),
    (DEGREE, "3", "The maximum indegree is 3. All the others have 1 or 2 incoming edges."),
    ("How many arrows enter Start?", "0", "There are no incoming arrows."),
    ("How long is the wait?", "15 minutes", "Fifteen minutes."),
    ("How many minutes is the wait?", "15", 'The chart says "Wait 15 mins".'),
    ("", "7", "There are 7 nodes and 9 edges."),
    ("", "-1", "It returns -1."),
    (BEFORE, "Yes", "yes"),
    (BEFORE, "true", "Yes, it is."),
    (BEFORE, "No", "False."),
    (BEFORE, "Yes", 'Yes. The "No" branch leads there, and no other step is between.'),
    (BEFORE, "Yes", "Its branches are:\n- Yes: End\n- No: Close ticket\nSo yes, it is."),
    (BEFORE, "No", "There is a path, but it has two edges. Therefore, the answer is no."),
    (BEFORE, "Yes", '"Do not ship" is a direct predecessor of "Close ticket".'),
    (BEFORE, "Yes", "Do not ship is a direct predecessor of Close ticket."),
    (BEFORE, "Yes", "Close ticket comes right after Do not ship."),
    (BEFORE, "No", "The node 'Do not ship' isn't a direct predecessor of 'Close ticket'."),
    (BEFORE, "No", '"Do not ship" is a direct successor of "Close ticket".'),
    (BEFORE, "No", 'The direct predecessor of "Close ticket" is "Ship order".'),
    (BEFORE, "No", "No such edge exists."),
    (BEFORE, "No", "It is not."),
    ("Is there a loop in the chart?", "Yes", "The chart contains a loop."),
    ("Is there a loop in the chart?", "No", "There are no cycles."),
    ("If it is not paid, is the order shipped?", "No", "The order is not shipped."),
    (NEXT, "Ship order", "ship order"),
    (NEXT, "Ship order", "Next, the order is packed and you ship the order."),
    (NEXT, "Ship order", 'After "Pack items", "Ship order" comes next.'),
    (NEXT, "Ship order", 'Ship order. After that comes "Close ticket".'),
    (NEXT, "Ship order", 'The next step is "Ship order", which leads to "Close ticket".'),
    (
        NEXT,
        "Ship order",
        '"Check stock" leads to "Pack items". "Pack items" leads to "Ship order".',
    ),
    (NEXT, "Ship order", 'It is "Ship order", not "Close ticket".'),
    (NEXT, "Ship order", "Pack items --> Ship order"),
    (NEXT, "Ship order", DUMP + "\nSo the next step is Ship order."),
    (NEXT, "Do not ship", "Do not ship."),
    (NEXT, "In stock?", "The decision In stock? comes next."),
    (NEXT, "Ship order; End", "End and Ship order"),
    (NEXT, "Ship order; End", 'Either "Ship order" or "End".'),
    (NEXT, "Ship order; End", "These follow:\n- Ship order\n- End\n\nNothing else does."),
    (NEXT, "Ship order; End", "If yes, Ship order. If no, End."),
    (NEXT, "Seal with blue tape", "You seal it... I mean: Seal with blue tape"),
    ("What is the box sealed with?", "blue tape", 'Blue tape, in the step "Seal with blue tape".'),
    ("What happens to the base?", "Fortify the base", "The base must be fortified."),
    ("What do you click?", "Select 'Sheets'", "You should select 'Sheets'."),
    (NEXT, "Ship order; End", '"Ship order" [Yes] and "End" [No] are directly after "Pack items".'),
    ('How many arrows leave "End"?', "2", "It has 1 incoming edge and 2 outgoing edges."),
    ("How many nodes are on the path?", "4", "The path has 3 edges and 4 nodes."),
    (NEXT, "In stock?; End", '"In stock?" [No], "End" [Failed] are directly after "Pack items".'),
    ("", "发货", "下一步是发货。"),
    ("What follows A?", "B", "A leads to B."),
    ("Where does it begin?", "Check stock", "The process starts at Check stock."),
]
WRONG = [
    (NODES, "7", ""),
    (NODES, "7", None),
    (NODES, "7", "17"),
    (NODES, "7", "7.5"),
    (NODES, "7", "I cannot tell."),
    (NODES, "7", "There are 8 nodes and 7 edges."),
    (NODES, "7", "There are not 7 nodes."),
    (NODES, "7", "More than 7."),
    (NODES, "2", "There are 7 nodes, such as:\n1. Start\n2. End"),
    (EDGES, "2", "There are 3 edges.\n1. A -> B\n2. B -> C\nThus, there are 2 edges."),
    (PATH, "15", 'From "Wait 15 mins" it takes 3 edges.'),
    (PATH, "2", 'There is no path from "Wait 15 mins" to "Step 2".'),
    ("How long is the wait?", "15 minutes", "15 hours"),
    *(
        (NODES, gold, reply)
        for gold in ("7", "8")
        for reply in (
            "7 or 8",
            "The answer is 7 or 8.",
            "Between 7 and 8 nodes.",
            "7-8",
            "7 if you leave out the start, otherwise 8",
            'From "Start" to "End": 7 nodes. From "End" to "Start": 8 nodes.',
            "It is 7. It is 8.",
            "7 nodes, or maybe 8 nodes",
            "There are 7 nodes. There are 8 nodes.",
            "There are 7 nodes, but it could also be 8.",
            "It is 7. Or perhaps 8.",
            "5, 6, 7, 8",
            "5 6 7 8",
            "7\n8",
        )
    ),
    *(
        (BEFORE, gold, reply)
        for gold in ("Yes", "No")
        for reply in (
            "Yes and no.",
            "Yes. No.",
            "Yes, or maybe no.",
            "Yes/No",
            "It depends.",
            "I cannot determine that.",
            "I don't know.",
            BEFORE,
            '"Do not ship" precedes "Close ticket". "Close ticket" precedes "Do not ship".',
            "Do not ship to Close ticket: yes. Close ticket to Do not ship: no.",
            DUMP,
        )
    ),
    (BEFORE, "No", '"Do not ship" is a direct predecessor of "Close ticket".'),
    (BEFORE, "Yes", '"Close ticket" is a direct predecessor of "Do not ship".'),
    (NEXT, "Ship order", "Close ticket"),
    (NEXT, "Ship order", "It is not Ship order."),
    (NEXT, "Ship order", "Ship order or Close ticket"),
    (NEXT, "Ship order", "Close ticket or Ship order"),
    (NEXT, "Ship order", "Close ticket and Ship order"),
    (NEXT, "Ship order", '"Ship order" and "Close ticket"'),
    (NEXT, "Ship order", 'It is "Ship order". It might also be "Close ticket".'),
    (NEXT, "Ship order", 'The next step is "Close ticket", which leads to "Ship order".'),
    (NEXT, "Ship order", "- Ship order\n- Close ticket"),
    (NEXT, "Ship order", DUMP),
    *(
        (NEXT, gold, joint.join(LABELS))
        for gold in ("Start", "Ship order", "End")
        for joint in (", ", "\n", " -> ")
    ),
    (NEXT, "Ship order; End", "Ship order"),
    (NEXT, "Ship order; End", "Ship order, End and Close ticket"),
    (NEXT, "Step 2", "Step 21"),
    ("What is the box sealed with?", "blue tape", "Blue tape or glue."),
    ("What is the box sealed with?", "blue tape", DUMP),
    ("What is the box sealed with?", "blue tape", '"Blue tape" or "Close ticket"'),
    (NEXT, "Ship order", "@startuml\nstart\n:Pack items;\n:Ship order;\n@enduml"),
    (NEXT, "Ship order", ", ".join(LABELS).lower()),
]


@pytest.mark.parametrize(("cases", "right", "firm"), [(RIGHT, True, 71), (WRONG, False, 66)])
def test_replies_in_any_style_get_no_false_verdict_and_most_a_firm_one(cases, right, firm):
    for labels in (), LABELS:
        verdicts = {(q, gold, reply): match(reply, gold, q, labels) for q, gold, reply in cases}
        assert [case for case, verdict in verdicts.items() if verdict is (not right)] == []
    assert list(verdicts.values()).count(right) >= firm


def labelled_replies():
    for line in (HERE / "replies.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@"):
            file = HERE / f"{line[1:]}.mmd"
            chart = tk.load(file) if file.exists() else tk.example(line[1:])
        elif line.startswith("?"):
            question, gold = line[1:].split(" => ")
        elif line.startswith(("+", "-")):
            allowed = {line[0] == "+", None} if line[1] == "?" else {line[0] == "+"}
            yield line[3:].replace("\\n", "\n"), gold, question, chart, allowed


def test_hard_replies_are_scored_right_or_left_unscored():
    cases = list(labelled_replies())
    assert len(cases) > 500
    assert [case[:3] for *case, allowed in cases if match(*case) not in allowed] == []


@pytest.mark.parametrize(
    ("reply", "gold", "question", "verdict"),
    [
        ("gcd(12, 0) returns 12.", "12", "What number does gcd(12, 0) return?", True),
        ("There are 12 nodes in total: 2 terminal nodes, and 10 process nodes.", "12", NODES, True),
        ("350°F", "350 degrees Fahrenheit", "How hot is the oven?", True),
        ("35", "3,5", "How many litres?", False),
        ("3.5", "3,5", "How many litres?", True),
        ("Es sind 1.500 Euro.", "1500", "Wie viel kostet es?", True),
        ('{"answer": "No"}', "No", BEFORE, True),
        ("Petroleum jelly", "Vaseline", "What should he keep?", None),
    ],
)
def test_numbers_and_phrases_as_people_write_them(reply, gold, question, verdict):
    assert match(reply, gold, question) is verdict


@pytest.mark.parametrize("gold", "ABC")
def test_listing_every_letter_is_hedging(gold):
    assert match("A, B and C", gold, labels=list("ABC")) is False
    assert match("A, B and C", gold) is not True


def test_a_longer_label_is_another_node():
    assert match("Ship order abroad", "Ship order", NEXT, LABELS) is False


def test_a_node_may_be_named_by_its_id():
    labels = {"A": "Pack items", "B": "Ship order", "C": "End"}
    assert match("The next node is B.", "Ship order", NEXT, labels) is True
    assert match("B or C", "Ship order", NEXT, labels) is False
    assert match("A step that I cannot find.", "Pack items", "What is first?", labels) is None


def test_free_text_is_left_to_a_judge():
    gold = "She should rinse the stain before she dries the cloth."
    assert match("Rinse it first.", gold) is None
    assert match("She should dry the cloth before she rinses the stain.", gold, "", LABELS) is None
    assert match(gold, gold, labels=LABELS) is True


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(), st.text() | st.text("0123456789.,- "), st.text())
def test_no_reply_is_right_about_two_different_answers(before, reply, question):
    for golds in ("7", "8"), ("Yes", "No"), ("End", "Start"):
        assert not all(match(before + reply, gold, question, LABELS) for gold in golds)
    assert match(reply, reply, question, [question]) is bool(reply.strip())


def test_agrees_with_the_judge_of_flowvqa():
    charts = json.loads(corpus("flowvqa/test.json").read_text(encoding="utf-8"))
    judged = json.loads(corpus("flowvqa/judged-gpt-4o.json").read_text(encoding="utf-8"))
    agreed = [
        match(row["response"], row["answer"], row["question"])
        is (row["final_decision"] == "Correct")
        for row in judged.values()
        if charts[row["key"]]["qa"][row["question_id"]]["type"] == "topological"
    ]
    assert len(agreed) == 414
    assert sum(agreed) / len(agreed) >= 0.99


@pytest.mark.parametrize("labelled", [False, True])
def test_the_paraphrases_of_flowvqa_are_not_denied(labelled):
    charts = json.loads(corpus("flowvqa/test.json").read_text(encoding="utf-8")).values()
    verdicts = [
        match(row[other], row["A1"], row["Q"], labels)
        for chart in charts
        for labels in [tk.parse(chart["mermaid"]) if labelled else ()]
        for row in chart["qa"].values()
        if row["type"] != "topological"
        for other in ("A2", "A3")
    ]
    assert verdicts.count(False) <= 0.02 * verdicts.count(True)


def test_a_bare_answer_to_any_bundled_question_gets_a_firm_verdict():
    dataset = tk.load_dataset()
    charts = {key: tk.parse(text) for key, text in dataset.charts.items()}
    for each in dataset.questions:
        chart = charts[each.key]
        labels = [node.label for node in chart.nodes.values()]
        if each.answer in ("Yes", "No"):
            right, wrong = ("Sí", "Nein") if each.answer == "Yes" else ("Não", "Oui")
        elif each.answer.isdigit():
            right, wrong = f"{each.answer}.", str(int(each.answer) + 1)
        elif each.answer == "no such step":
            right, wrong = 'The chart has no step "X".', f'"{labels[0]}"'
        elif set(parts := each.answer.split("; ")) <= set(labels):
            other = next(label for label in labels if label not in each.question + each.answer)
            right, wrong = ", ".join(f'"{part}"' for part in reversed(parts)), f'"{other}"'
        else:
            continue
        verdicts = [match(reply, each.answer, each.question, chart) for reply in (right, wrong)]
        assert verdicts == [True, False], each


def test_labels_that_end_in_a_full_stop_are_still_labels():
    labels = ["Fit a new tube.", "Glue on a patch.", "Pump it up."]
    gold = "Fit a new tube.; Glue on a patch."
    assert match('"Fit a new tube.", "Glue on a patch." come first.', gold, labels=labels)
    assert match("Pump it up.", gold, labels=labels) is False


def test_a_whole_answer_in_quotes_is_still_an_answer():
    assert match('The answer is: "There are 5 steps."', "5", "How many steps are there?")
    assert match('"Yes, it does."', "Yes", "Does it loop?")
    assert not match('The answer is "Step 5".', "5", "How many steps are there?", ["Step 5"])
