import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import ScriptedModel, call

import textflow_kit as tk
from textflow_kit import prompts
from textflow_kit.charts.names import words

CHART = tk.parse("""graph TD
  A([Start]) --> B[Send email] --> C{Paid?} -->|No| D[Wait 3 days] --> B
  C -->|Yes| E[Paid] --> F["Print #quot;done#quot; twice"] --> G([End])
""")


def ask(question, *script, chart=CHART, **options):
    model = ScriptedModel(*script)
    model.context_tokens = 8192
    return tk.ask(chart, question, model, **options)


def asked(question):
    message = tk.start(CHART, question, ScriptedModel()).messages[-1]
    return message["content"].rpartition("Question: ")[2]


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("Is Send email before Paid?", 'Is "Send email" before "Paid?"'),
        ("is wait 3 days after Paid, or not", 'is "Wait 3 days" after "Paid", or not'),
        ("Is 'send email' next to “End”?", 'Is "Send email" next to "End"?'),
        ('Is ""Start"" before ""Paid?""?', 'Is "Start" before "Paid?"?'),
        ('After ""Print "done" twice""?', "After \"Print 'done' twice\"?"),
        ("Where does it end?", "Where does it end?"),
        ('What follows "Send email reminder"?', 'What follows "Send email reminder"?'),
        ("What follows Wait 4 days?", "What follows Wait 4 days?"),
        ("Was kommt nach Send email?", 'Was kommt nach "Send email"?'),
    ],
)
def test_the_charts_own_labels_are_put_in_quotes(question, shown):
    assert asked(question) == shown


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"\"'“”?İß ", "Send email", "Paid", "Print", "done", "twice", "x"]))
)
def test_quoting_loses_no_word(pieces):
    question = "Is " + " ".join(pieces)
    assert words(asked(question)) == words(question)


def test_the_opening_and_the_tools_are_the_same_whatever_is_asked():
    huge = tk.Chart.from_networkx(nx.path_graph(3000, nx.DiGraph))
    runs = [
        ask("How many?", call("get_nodes", kind="all"), "Seven."),
        ask("¿Por qué?", call("read_chart"), "Así.", chart=huge),
    ]
    first, *others = [request for run in runs for request in run.model.requests]
    for request in others:
        assert request.tools == first.tools
        assert request.messages[: len(first.messages) - 1] == first.messages[:-1]
    assert [request.tool_choice for request in runs[0].model.requests] == ["required", "auto"]


def test_the_chart_is_in_view_only_once_the_model_has_read_it():
    assert not ask("After Start?", call("get_next", node="Start"), "Send email").chart_in_view
    run = ask("How long is the wait?", call("read_chart", around="wait"), "3 days")
    assert (run.chart_in_view, run.notes) == (True, [])
    assert '"Wait 3 days"' in run.messages[-2]["content"]


@pytest.mark.parametrize("label", ["Step {}", "数据处理第{}步骤", "{0}-{0}/{0}:{0}"])
def test_of_a_huge_chart_the_model_reads_the_part_that_it_asks_for(label):
    steps = [f'n{n}["{label.format(n)}"] --> n{n + 1}' for n in range(700)]
    chart = tk.parse("\n".join(["graph TD", *steps, "n350 --> x[Bake for 20 minutes]"]))
    run = ask("How long?", call("read_chart", around="baking time"), "20", chart=chart)
    assert "Bake for 20 minutes" in run.messages[-2]["content"]
    assert len(run.messages[-2]["content"]) < 2000
    assert not run.chart_in_view
    assert run.notes == ["The model read only 30 of the chart's 702 nodes."]


def test_a_users_tool_is_offered_beside_the_others():
    @tk.tool
    def owner(step: str) -> str:
        """Who is responsible for a step."""
        return f"Ann has {step}"

    run = ask("Who has Send email?", call("owner", step="Send email"), "Ann", tools=[owner])
    assert run.steps[0].offered[-2:] == ["read_chart", "owner"]
    assert run.steps[0].results[0].text == "Ann has Send email"


def test_the_worked_examples_use_only_tools_that_are_offered():
    offered = tk.start(CHART, "Why?", ScriptedModel()).plan.tools.names
    calls = [each for turn in prompts.worked_examples() for each in turn.get("tool_calls", [])]
    assert {each["function"]["name"] for each in calls} <= set(offered)
    assert len({each["id"] for each in calls}) == len(calls)
