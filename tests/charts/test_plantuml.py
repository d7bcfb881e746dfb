import re

import pytest
from corpora import rows
from hypothesis import given, settings
from hypothesis import strategies as st

import textflow_kit as tk


def uml(body):
    return tk.parse("@startuml\n" + body.replace(" ¶ ", "\n") + "\n@enduml", strict=True)


def arrows(chart):
    label = {id: node.label for id, node in chart.nodes.items()}
    return sorted(f"{label[e.source]}>{e.label}>{label[e.target]}" for e in chart.edges)


@pytest.mark.parametrize(
    "body, expected",
    [
        ("start ¶ :a; ¶ stop ¶ :b; ¶ end", "Start>>a a>>Stop b>>End"),
        ("if (c) then (y) ¶ :a; ¶ else (n) ¶ :b; ¶ endif ¶ :z;", "c>y>a c>n>b a>>z b>>z"),
        ("if (f(x)) is (y) then ¶ :a; ¶ end if ¶ :z;", "f(x)>y>a a>>z f(x)>>z"),
        ("#pink:if (c) then (y) ¶ :a; ¶ endif", "c>y>a"),
        ("if (c) then (y) ¶ else (n) ¶ endif ¶ :z;", "c>y>z c>n>z"),
        (
            "if (c) then (y) ¶ :a; ¶ (n) elseif (d) then (y) ¶ :b; ¶ else (n) ¶ kill ¶ endif ¶ :z;",
            "c>y>a c>n>d d>y>b a>>z b>>z",
        ),
        ("switch (s) ¶ case (1) ¶ :a; ¶ case (2) ¶ endswitch ¶ :z;", "s>1>a a>>z s>2>z"),
        ("while (w) is (y) ¶ :a; ¶ backward :b; ¶ endwhile (n) ¶ :z;", "w>y>a a>>b b>>w w>n>z"),
        ("repeat :a; ¶ :b; ¶ repeat while (r) is (y) not (n) ¶ :z;", "a>>b b>>r r>y>a r>n>z"),
        ("repeat ¶ repeat ¶ :a; ¶ repeat while (i) ¶ repeatwhile (o)", "a>>i i>>a i>>o o>>a"),
        (
            "repeat ¶ if (c) then (y) ¶ break ¶ endif ¶ repeat while (r) ¶ ->n; ¶ :z;",
            "c>y>z c>>r r>>c r>n>z",
        ),
        (":a; ¶ fork ¶ :b; ¶ fork again ¶ :c; ¶ end fork {or} ¶ :z;", "a>>b a>>c b>>z c>>z"),
        (":a; ¶ split ¶ :b; ¶ detach ¶ split again ¶ :c; ¶ end split ¶ :z;", "a>>b a>>c c>>z"),
        (":a; ¶ (A) ¶ detach ¶ :x; ¶ stop ¶ #blue:(A) ¶ :b;", "a>>A A>>b x>>Stop"),
        ("start ¶ - a ¶ * b ¶ ** c ¶ stop", "Start>>a a>>b b>>c c>>Stop"),
        ("!define RED #f00 ¶ !define A a ¶ !$b = 'A-b' ¶ RED:A; ¶ :$b; ¶ :AA;", "a>>a-b a-b>>AA"),
        ("label top ¶ :a; ¶ if (c) then (y) ¶ goto top ¶ endif", "a>>c c>y>a"),
        (":a; ¶ -[#red,dashed]-> go; ¶ :b; ¶ -> on ¶ :c;", "a>go>b b>on>c"),
        (":a; ¶ note left ¶ :no; ¶ end note ¶ note right: no ¶ /' ¶ :no; '/ ¶ ':no; ¶ :b;", "a>>b"),
        ("skinparam x { ¶ y { ¶ } ¶ } ¶ title ¶ stop ¶ end title ¶ :a| ¶ #red:b; <<task>>", "a>>b"),
    ],
)
def test_flow(body, expected):
    assert arrows(uml(body)) == sorted(expected.split())


@pytest.mark.parametrize(
    "action, label",
    [
        (":one ¶ stop ¶ two;", "one\nstop\ntwo"),
        (":take: ¶ - one ¶ - two;", "take:\n- one\n- two"),
        (":take a[i] ¶ and go;", "take a[i]\nand go"),
        (r":**a** //b// <color:red>c</color>\nd;", "a b c\nd"),
        (":see http://a.org and http://b.org;", "see http://a.org and http://b.org"),
        (":[[http://a.org the page]] List<int> <U+00E9> ~**;", "the page List<int> é **"),
    ],
)
def test_a_label_is_the_text_that_plantuml_shows(action, label):
    assert uml(action).nodes["n1"].label == label


def test_lanes_and_partitions_are_subgraphs():
    chart = uml(
        '|#pink|Shop| ¶ :a; ¶ partition "Pay up" #red { ¶ :b; ¶ |Bank| ¶ :c; ¶ } ¶ |Shop| ¶ :d;'
    )
    assert [group[1:] for group in chart.subgraphs] == [
        ("Shop", ["n1", "group2", "n4"]),
        ("Pay up", ["n2"]),
        ("Bank", ["group4"]),
        ("Pay up", ["n3"]),
    ]


@pytest.mark.parametrize(
    "body, line, words",
    [
        ("start ¶ if (c) then ¶ :a;", 3, "Add `endif`"),
        ("while (w) ¶ if (c) then ¶ endwhile", 3, "Add `endif`"),
        (":a; ¶ endif", 3, "no open `if`"),
        ("start ¶ :cut of", 3, "Put `;`"),
        ("start ¶ :one ¶ :two;", 3, "Put `;`"),
        ("if c then ¶ endif", 2, "parentheses"),
        (":a; ¶ note left ¶ :b;", 3, "end note"),
        (":a; ¶ stop the machine", 3, "Nothing may follow"),
        ("!include /etc/hostname ¶ :a;", 2, "never opens a file"),
        ("!define A(x) b ¶ :a;", 2, "preprocessor"),
        ('(*) --> "a"', 2, "legacy activity syntax"),
        ("Alice -> Bob: hello", 2, "sequence diagram"),
        (":a; ¶ goto nowhere", 3, "no `label nowhere`"),
        (":a; ¶ @enduml ¶ @startuml ¶ :b;", 1, "2 charts"),
        (f"!define A {'b' * 200} ¶ :{'A ' * 5001};", 3, "limit"),
        ("fork ¶ " * 101, 102, "nest more than"),
    ],
)
def test_an_error_gives_the_line_and_the_cause(body, line, words):
    with pytest.raises(tk.ParseError, match=words) as caught:
        uml(body)
    assert caught.value.line == line


def test_a_missing_end_is_a_repair():
    assert tk.parse("@startuml\n:a;\n").warnings[0].line == 2
    with pytest.raises(tk.ParseError, match="@enduml"):
        tk.parse("@startuml\n:a;\n", strict=True)


def test_prose_after_the_diagram_is_a_repair():
    chart = tk.parse("@startuml\n:a;\n@enduml\nI hope that this helps.")
    assert len(chart.nodes) == 1 and chart.warnings[0].line == 3


def test_fan_out_has_a_limit():
    fork = "fork ¶ " + ":a; ¶ fork again ¶ " * 500 + ":a; ¶ end fork ¶ "
    with pytest.raises(tk.ParseError, match="more than 200,000 edges"):
        uml(fork * 2)


def test_real_diagrams_are_read_with_every_decision():
    no_code = r"(?ms)/'.*?'/|^\s*(?:floating )?note[^:\n]*$.*?^\s*end ?note"
    decision = r"(?mi)^\s*(?:#\w+:|\(\w*\) *)?(?:(?:else ?)?if|(?:repeat ?)?while|switch) *\((.*)"
    for row in rows("plantuml/wild.jsonl"):
        chart = tk.parse(row["source"], strict=True)
        written = re.findall(decision, re.sub(no_code, "", row["source"]))
        read = [node.label for node in chart.nodes.values() if node.shape == "diam"]
        assert len(read) == len(written), row["name"]
        assert bool(read) == bool({"if", "while", "repeat", "switch"} & set(row["features"]))
        for label, line in zip(read, written, strict=True):
            assert all(word in line for word in re.findall(r"\w+", label)[:1]), row["name"]


LINES = (
    "start¶stop¶:a;¶:b¶if (c) then (y)¶elseif (d)¶else¶endif¶while (w)¶endwhile¶repeat¶break¶(A)¶"
    "repeat while (r)¶backward :b;¶fork¶fork again¶end fork¶switch (s)¶case (1)¶endswitch¶detach¶"
    "partition p {¶}¶|l|¶-> x;¶label l¶goto l"
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(LINES.split("¶")), max_size=8))
def test_any_order_of_statements_is_a_chart_or_a_parse_error(lines):
    try:
        chart = uml("\n".join(lines))
    except tk.ParseError as error:
        assert 1 <= error.line <= len(lines) + 3
    else:
        assert all(end in chart.nodes for edge in chart.edges for end in edge[:2])
