"""Slips that have one reading are repaired, and the others are errors that say what to change."""

import pickle

import pytest

import textflow_kit as tk

# What a model wrote, and what it meant.
REPAIRS = [
    ("A[Pay (card)] --> B", 'A["Pay (card)"] --> B'),
    ("A(Pay (card)) --> B(f(x) or g(y))", 'A("Pay (card)") --> B("f(x) or g(y)")'),
    ("A{Big (over 5)?} --> B([Done (ok)])", 'A{"Big (over 5)?"} --> B(["Done (ok)"])'),
    ("A((a (b))) --> B[(Rows (all))]", 'A(("a (b)")) --> B[("Rows (all)")]'),
    ("A[(a) or (b)] --> B((a) or (b))", 'A["(a) or (b)"] --> B("(a) or (b)")'),
    ("A[/Read (x)/] --> B[items[0] = {}]", 'A[/"Read (x)"/] --> B["items[0] = {}"]'),
    ("A[1) Mix] --> B[a|b]", 'A["1) Mix"] --> B["a|b"]'),
    ("A[/api/users] --> B(-5 degrees)", 'A["/api/users"] --> B("-5 degrees")'),
    ("A[me@example.com]-->B", 'A["me@example.com"]-->B'),
    ("A -->|Yes (mostly)| B", 'A -->|"Yes (mostly)"| B'),
    ('A -->|say "hi"| B', "A -->|say #quot;hi#quot;| B"),
    ('A -- say "hi" now --> B', "A -->|say #quot;hi#quot; now| B"),
    ("A -. e.g. this .-> B == n=1 ==> C", "A -.->|e.g. this| B ==>|n=1| C"),
    ("A -->|Yes|> B", "A -->|Yes| B"),
    ("A -->|Yes|   B", "A -->|Yes| B"),
    ("subgraph Stock (EU)\nA\nend", 'subgraph "Stock (EU)"\nA\nend'),
    ("subgraph s [Stock (EU)]\nA\nend", 'subgraph s ["Stock (EU)"]\nA\nend'),
    ("subgraph s[(EU)]\nA\nend", 'subgraph s ["(EU)"]\nA\nend'),
    ("subgraph One, two\nA\nend", 'subgraph "One, two"\nA\nend'),
    ("subgraph 📦 Stock\nA\nend", 'subgraph "📦 Stock"\nA\nend'),
    ("subgraph Front end\nA --> B\nend", 'subgraph "Front end"\nA --> B\nend'),
    ("subgraph s [Stock] \nA\nend", "subgraph s [Stock]\nA\nend"),
    ('A["Press "OK" now"] --> B', 'A["Press #quot;OK#quot; now"] --> B'),
    ('A[Press "OK"] --> B', 'A["Press #quot;OK#quot;"] --> B'),
    ('A["Press \\"OK\\" now"] --> B', 'A["Press #quot;OK#quot; now"] --> B'),
    ('A[\\"Start\\"] --> B{\\"Ok?\\"}', "A[Start] --> B{Ok?}"),
    ('A["Yes" or "No"]', 'A["#quot;Yes#quot; or #quot;No#quot;"]'),
    ('A["Cut a 5" nail"] --> B["x"]', 'A["Cut a 5#quot; nail"] --> B["x"]'),
    ('A["print("a")"] --> B', 'A["print(#quot;a#quot;)"] --> B'),
    ('A[ "Start" ] --> B', "A[Start] --> B"),
    ('A["`ls` lists files"]', 'A["#96;ls#96; lists files"]'),
    ("A[“Pay (card)”] -->|“a (b)”| B", 'A["Pay (card)"] -->|"a (b)"| B'),
    ("A -> B", "A --> B"),
    ("A->B->C[Done]", "A-->B-->C[Done]"),
    ("A[Go]->|now| B", "A[Go]-->|now| B"),
    ("A → B —> C <-> D", "A --> B --> C <--> D"),
    ("A -- yes -> B", "A -- yes --> B"),
    ("A [Go] --> B {Ok?}", "A[Go] --> B{Ok?}"),
    ("A:::warm[Go] --> B", "A[Go]:::warm --> B"),
    ("A[a]&B[b] --> C", "A[a] & B[b] --> C"),
    ("A --> B %% then --> C", "A --> B"),
    ("A --> B[x]; %% note", "A --> B[x]"),
    ("A --> B%% note", "A --> B"),
    ("subgraph s [S] %% note\nA\nend", "subgraph s [S]\nA\nend"),
    ('A[] --> B[""] --> C()', 'A[" "] --> B[" "] --> C(" ")'),
    ('A -->|| B -->|""| C -- "" --> D', "A --> B --> C --> D"),
    ("A@{ shape: diam,\n label: Ok }", "A{Ok}"),
    ("style A fill:rgb(1, 2, 3)", "A"),
    ("A --> B; linkStyle 0\n  stroke:#080,\n  stroke-width:3px", "A --> B"),
    ("classDef warm fill:#f96,\n  color: red;\nA", "A"),
    ("class A, B warm\nA", "A"),
    ("linkStyle 3 stroke:red\nA", "A"),
]

# Valid to mermaid.js, which then shows something that nobody meant.
MISREADINGS = [
    ('A["Press \\"OK\\""]', 'A["Press #quot;OK#quot;"]'),
    ("A -- yes -> B\nB --> C", "A -- yes --> B\nB --> C"),
    ("A[Set direction LR] --> B", "A[Set direction #76;R] --> B"),
    ("direction LR; A --> B", "A --> B"),
    ("subgraph Front end\nA\nend", 'subgraph "Front end"\nA\nend'),
    ("A --> B;%%note", "A --> B"),
    ('A{"i<n"} -->|j<max| B', 'A{"i#lt;n"} -->|j#lt;max| B'),
    ('A["i<n<br>again"] --> B[i<n and j>0]', 'A["i#lt;n<br>again"] --> B["i#lt;n and j>0"]'),
    ("style A fill:#f9f\n  stroke:#333\nB", "A\nB"),
]

ERRORS = [
    ("A[Start --> B[Stop]", "not closed"),
    ('A["Start] --> B["Stop"]', "not closed"),
    ('A["Start]\nB["Stop"]', "not closed"),
    ('A["a] & B["b"]', "not closed"),
    ("A[Start) --> B(Stop]", "not closed"),
    ("A([Start) --> B", "not closed"),
    ('A[/"Read"] --> B', "not closed"),
    ("A{Ok?] --> B", "not closed"),
    ("A -->|yes B(x) -->|no| C", "Close this label"),
    ("A --|yes| B", "Finish this link"),
    ("B <-- C[Label]\nB --> D", "No link points left"),
    ("B <== C\nD ==> E", "No link points left"),
    ("A -- B\nC --> D", "Finish this link"),
    ("A -. maybe B\nA .-> D", "Finish this link"),
    ("A --> B : yes", "after its arrow"),
    ("Take order --> Ship", "An id is one word"),
    ('"Start" --> B', "needs an id"),
    ("A --> --> B", "Expected a node"),
    ("A[a] B[b]", "Expected a link"),
    ("A（开始） --> B", "Expected a link"),
    ("A@{ shape: diamnd }", "try 'diamond'"),
    ("subgraph s\nA --> B", "Close this subgraph"),
    ("graph LR", "second chart"),
    ("A --> B // why", "comment with %%"),
    ("end", "closes no subgraph"),
    ("style A fill:#f9f B --> C", "like: style A"),
    ("%%{init: {", "Close this directive"),
]


def read(statements, **options):
    return tk.parse(f"flowchart TD\n{statements}", **options)


@pytest.mark.parametrize(("written", "meant"), REPAIRS + MISREADINGS)
def test_a_slip_is_repaired_with_a_warning_on_its_line(written, meant):
    chart = read(written)
    assert chart.to_dict() == read(meant, strict=True).to_dict()
    assert {warning.line for warning in chart.warnings} == {2}


@pytest.mark.parametrize("written", [written for written, _ in REPAIRS])
def test_strict_mode_makes_no_repair(written):
    with pytest.raises(tk.ParseError):
        read(written, strict=True)


@pytest.mark.parametrize(("written", "meant"), MISREADINGS)
def test_strict_mode_misreads_what_mermaid_misreads(written, meant):
    assert read(written, strict=True).to_dict() != read(meant).to_dict()


@pytest.mark.parametrize(
    "id", ["end", "style", "class", "graph", "subgraph", "click", "call", "end-1", "हिंदी", "✅"]
)
@pytest.mark.parametrize("around", ["{}", "subgraph s\n{}\nend"])
def test_a_keyword_or_symbol_can_be_an_id(id, around):
    chart = read(around.format(f"A --> {id}\n{id}[Done]\n{id} --> B\nstyle {id} fill:red"))
    assert [edge[:2] for edge in chart.edges] == [("A", id), (id, "B")]
    assert chart.nodes[id].label == "Done"
    assert len(chart.nodes) == 3
    assert id in chart.warnings[0].message


@pytest.mark.parametrize(
    "header",
    ["Flowchart lr\n", "graph LR ", "graph LR %% wide\n", "graph LR ;", "mermaid\ngraph LR\n"]
    + ["\n---\ntitle: T\n---\ngraph LR\n", "---\ntitle: a: b\n---\ngraph LR\n"],
)
def test_a_slip_in_the_header_is_repaired(header):
    chart = tk.parse(header + "A --> B")
    assert (chart.direction, len(chart.edges), len(chart.warnings)) == ("LR", 1, 1)
    with pytest.raises(tk.ParseError):
        tk.parse(header + "A --> B", strict=True)


@pytest.mark.parametrize(("written", "advice"), ERRORS)
def test_a_slip_with_several_readings_is_an_error(written, advice):
    with pytest.raises(tk.ParseError, match=advice) as caught:
        read(written)
    assert caught.value.line == 2


@pytest.mark.parametrize(
    "statement",
    ['A(["Pay (card)"])', 'A -- "yes" --> B', "A -->|no| B", "A@{ shape: doc }", "A -. a .-> B"]
    + ['A[/"x"/]', "A{{x}}", "A & B", "A ==> B"],
)
def test_a_statement_that_is_cut_off_is_an_error(statement):
    for length in range(2, len(statement)):
        if statement[:length] not in ("A ", "A-"):
            with pytest.raises(tk.ParseError):
                read(f"X --> Y\n{statement[:length]}")


def test_an_error_shows_the_line_and_points_at_the_place():
    text = "---\ntitle: T\n---\ngraph TD\n%% note\n  开始[#quot;] --> B[Stop\n"
    with pytest.raises(ValueError) as caught:
        tk.parse(text)
    first, line, pointer = str(pickle.loads(pickle.dumps(caught.value))).split("\n")
    assert first.startswith("line 6: ")
    assert line == "    开始[#quot;] --> B[Stop"
    assert pointer == " " * 22 + "^"


def test_an_error_on_a_long_line_is_short_and_has_no_control_codes():
    with pytest.raises(tk.ParseError) as caught:
        read("A-->" * 1000 + "B[\x1b[2J" + "x" * 1000)
    assert len(str(caught.value)) < 400
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize("kind", ["sequenceDiagram", "stateDiagram-v2", "pie", "xychart-beta"])
@pytest.mark.parametrize("around", ["{}", "%% note\n{}", "See:\n```mermaid\n{}\n```"])
def test_another_kind_of_diagram_is_refused_by_name(kind, around):
    with pytest.raises(tk.ParseError, match=kind + ".* only flowcharts"):
        tk.parse(around.format(f"{kind}\n  A --> B"))
