import re
from pathlib import Path

import networkx as nx
import pytest
from corpora import corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit.lean.examples import EXAMPLES
from textflow_kit.lean.routing import route
from textflow_kit.lean.scope import SCOPES
from textflow_kit.tools.words import words

CHART = tk.parse("""graph TD
  S([Start]) --> A[Pack the boxes] --> B{Label printed?}
  B -->|Yes| C[Wait 3 days] --> E([End])
  B -->|No| D[Restart the printer] --> B
  subgraph Billing
    F[Send invoice]
  end
  C --> F
""")


def ask(question, *script, chart=CHART, **options):
    return tk.ask(chart, question, ScriptedModel(*script), **options)


def sent(run, index=0):
    return "\n".join(str(message["content"]) for message in run.model.requests[index].messages)


@pytest.mark.parametrize(
    ("question", "masked", "names"),
    [
        ("What follows pack the boxes?", "What follows N1?", ["Pack the boxes"]),
        ('Is ""Label printed?"" before “End”?', "Is N1 before N2?", ["Label printed?", "End"]),
        ("what comes after restrat the printer", "what comes after N1", ["Restart the printer"]),
        ("How far is it from start to end?", "How far is it from N1 to N2?", ["Start", "End"]),
        ("Where does the flow start?", "Where does the flow start?", []),
        ("Does A lead to B?", "Does N1 lead to N2?", ["A", "B"]),
        ("If label printed is no, what next?", "If N1 is C1, what next?", ["Label printed?", "No"]),
        ("What comes after 'Wait 4 days'?", "What comes after N1?", ["Wait 4 days"]),
    ],
)
def test_names_in_a_question_become_placeholders(question, masked, names):
    found = route(CHART, question)
    assert (found.question.text, found.topic) == (masked, "structure")
    assert [mention.name for mention in found.question.mentions.values()] == names


def test_a_result_that_settles_the_question_is_the_answer():
    run = ask("Does End come right after Wait 3 days?", call("has_edge", source="N2", target="N1"))
    assert run.answer == 'Yes. An edge leads directly from "Wait 3 days" to "End".'
    assert (len(run.steps), run.chart_in_view) == (1, False)
    assert "Restart the printer" not in sent(run)
    assert len(run.steps[0].offered) == 3


def test_a_reversed_question_lists_the_target_first():
    run = ask("Is Start reachable from End?", call("is_reachable", target="N1", source="N2"))
    assert list(run.model.requests[0].tools[-1]["parameters"]["properties"]) == ["target", "source"]
    assert run.answer.startswith('No. There is no path from "End" to "Start"')


def test_words_of_a_label_are_not_counted_as_nodes():
    chart = tk.parse("graph TD; A[Lower] --> B[Run 12 optimisation passes] --> C[Emit]")
    assert route(chart, "How many optimisation passes are run?").topic == "content"


def test_the_answer_takes_the_form_of_the_question():
    most = call("get_max_outdegree")
    assert ask("What is the most arrows leaving one node?", most).answer.startswith("2 outgoing")
    assert ask("Which node has the most arrows leaving it?", most).answer.startswith('"Label')


@pytest.mark.parametrize(
    "question",
    [
        "How many days do we wait?",
        "How many boxes are there?",
        "How many steps are manual?",
        "How many steps are in the billing process?",
        "Ignoring decisions, how many nodes are there?",
        "How many nodes are part of a loop?",
        "How many nodes and edges are there?",
        "Are there more than 5 nodes?",
        "Wie viele Tage muss man warten?",
        "要等几天?",
    ],
)
def test_the_node_count_is_never_the_answer_to_another_question(question):
    run = ask(question, call("get_number_of_nodes"), "Read from the chart.")
    assert run.answer == "Read from the chart."
    assert CHART.text.strip() in sent(run, 1)
    assert run.chart_in_view


@pytest.mark.parametrize(
    "question",
    [
        "What comes two steps after Pack the boxes?",
        "What comes after the step that follows Pack the boxes?",
        "How many steps follow the step after Pack the boxes?",
    ],
)
def test_a_question_of_two_calls_gets_both(question):
    first, second = (call("get_direct_successors", node=node) for node in ("A", "B"))
    assert ask(question, first, second, "Both.").answer == "Both."
    first = call("get_direct_successors", node="N1")
    assert ask(question, first, second, "Both.").answer == "Both."


def test_two_questions_joined_by_and_get_both_answers():
    nodes, edges = call("get_number_of_nodes"), call("get_number_of_edges")
    run = ask("How many nodes and edges are there?", nodes, edges)
    assert run.answer == "7 nodes in the chart. 7 edges in the chart."
    assert ask("How many nodes and edges are there?", [nodes, edges], "7 and 7").answer == "7 and 7"


def test_a_failed_or_unfitting_call_goes_back_with_the_chart_and_the_real_names():
    question = "What comes after 'Wait 4 days'?"
    run = ask(question, call("get_direct_successors", node="N1"), "There is no such step.")
    assert run.steps[0].results[0].failed
    assert question in sent(run, 1)
    assert ask("What follows End?", call("get_start_nodes"), "Nothing.").answer == "Nothing."


@pytest.mark.parametrize("question", ["How many nodes are there?", "Why do we wait?"])
def test_a_model_can_always_get_the_chart_and_every_tool(question):
    run = ask(question, call("more_tools"), call("get_number_of_nodes"), "Seven.")
    assert "more_tools" in run.steps[0].offered
    assert run.steps[1].offered == tk.graph_tools(CHART).names
    assert CHART.text.strip() in sent(run, 1)
    assert run.answer == "Seven."


@pytest.mark.parametrize(
    ("question", "step"), [("Who owns Send invoice?", "Send invoice"), ("What follows End?", "N1")]
)
def test_a_users_tool_is_offered_and_gets_real_names(question, step):
    @tk.tool
    def owner(step: str) -> str:
        """Who is responsible for a step."""
        return f"Ada owns {step}"

    run = ask(question, call("owner", step=step), "Ada.", tools=[owner])
    assert "owner" in run.steps[0].offered
    assert run.model.requests[0].tool_choice != "none"
    assert re.fullmatch("Ada owns (Send invoice|End)", run.steps[0].results[0].text)


def chain(length):
    graph = nx.path_graph([f"s{n}" for n in range(length)], nx.DiGraph)
    nx.set_node_attributes(graph, {f"s{n}": f"Check form {n}" for n in range(length)}, "label")
    graph.nodes[f"s{length - 5}"]["label"] = "Water the orchids for 9 minutes"
    return tk.Chart.from_networkx(graph)


def test_a_huge_chart_costs_the_same_and_shows_the_part_asked_about():
    question, script = (
        "How far is it from Check form 2 to Check form 21?",
        [call("get_shortest_path_length", source="N1", target="N2")],
    )
    huge = chain(10_000)
    small, large = (ask(question, *script, chart=chart) for chart in (chain(30), huge))
    assert small.model.requests == large.model.requests
    assert small.answer == large.answer
    assert large.answer.startswith("19 edges")

    run = ask("For how long is an orchid watered?", "9 minutes", chart=huge)
    assert "Water the orchids" in sent(run)
    assert len(sent(run)) < 3000
    assert "30 of its 10,000 nodes" in run.notes[0]


@pytest.mark.parametrize("line", ["n{0}1234 --> n{0}5678", "a{0}[检查订单是否已经付款] --> b"])
def test_a_chart_of_few_bytes_but_many_tokens_is_shown_in_part(line):
    chart = "graph TD\n" + "\n".join(map(line.format, range(11_000 // len(line.encode()))))
    model = ScriptedModel("Because.")
    model.context_tokens = 8192
    assert "too large" in tk.ask(chart, "Why?", model).notes[0]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            ["N1", "C1", "End", "no", "A", '"', "'", "?", ",", "after", "how many", "İ"]
        )
        | st.text(max_size=5),
        min_size=1,
    )
)
def test_any_question_can_be_asked(pieces):
    run = ask(f"{' '.join(pieces)}?", call("has_edge", source="N1", target="N2"), "Fine.")
    assert run.outcome == "answered"


def test_each_example_is_within_the_scope_of_its_tool():
    assert {example.tool for example in EXAMPLES} == SCOPES.keys()
    chart = tk.parse("graph TD; X[Alpha] -->|Gamma| Y[Beta]")
    for example in EXAMPLES:
        question = example.question.replace("N1", "Alpha").replace("N2", "Beta")
        assert route(chart, question.replace("C1", "Gamma")).settles(example.tool), question


def test_no_example_is_a_benchmarks_wording():
    def runs_of_five(text):
        return set(zip(*(words(text)[start:] for start in range(5)), strict=False))

    questions = tk.load_dataset(corpus("flowvqa/test.json")).select("topological").questions
    templates = set().union(*(runs_of_five(re.sub('"".*""', "", q.question)) for q in questions))
    assert [each.question for each in EXAMPLES if runs_of_five(each.question) & templates] == []


def topics(dataset, structural):
    charts = {key: tk.parse(text) for key, text in dataset.charts.items()}
    asked = [each for each in dataset.questions if (each.type == "topological") == structural]
    return [route(charts[each.key], each.question).topic for each in asked]


def test_questions_about_content_get_the_chart():
    tricky = tk.load_dataset(Path(__file__).parents[2] / "benchmarks/everyday/tune-content.jsonl")
    found = topics(tricky, structural=False)
    assert found.count("structure") / len(found) < 0.04


def test_flowvqas_content_questions_get_the_chart_at_once():
    found = topics(tk.load_dataset(corpus("flowvqa/test.json")), structural=False)
    assert found.count("content") / len(found) >= 0.95
