"""Charts in files, fences and replies, from Python and from the command line."""

import json
import textwrap

import pytest
from click.testing import CliRunner

import textflow_kit as tk
from textflow_kit.cli import main
from textflow_kit.files import decode

CHART = 'flowchart LR\n    A["Café – 5 €"] -->|naïve| B{Größe?}'
CLEAN = tk.parse(CHART).to_dict()
FENCED = f"```mermaid\n{CHART}\n```"


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["parse", *map(str, arguments)], input=stdin)


@pytest.mark.parametrize(
    "data",
    [
        CHART.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-32", "utf-32-le", "cp1252")
    ]
    + [CHART.replace("\n", ending).encode() for ending in ("\r\n", "\r", "\n\n")]
    + [CHART.replace(" ", "\u00a0").encode(), textwrap.indent(CHART, "\t  ").encode()]
    + [b"\xfe\xff" + CHART.encode("utf-16-be")],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "chart.txt").write_bytes(data)
    chart = tk.load(tmp_path / "chart.txt", strict=True)
    assert chart.to_dict() == CLEAN
    assert json.loads(run("-", "--json", stdin=data).stdout) == CLEAN


@pytest.mark.parametrize("text", ["é", "A[→ ✅ ① ½ ±]", "×÷×÷×÷", "开始", "aÉbÇcÑ", "Ã©", ""])
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(tk.TextflowError, match="Save it as UTF-8"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x8f\x90")


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *(("cp1252", label) for label in ["Café", "Año", "350°F", "It’s “ready”", "10 µm|±5"]),
        ("gbk", "开始|检查库存|发货"),
        ("big5", "開始|檢查庫存|結束"),
        ("shift_jis", "開始|在庫を確認する|発送"),
        ("euc_kr", "시작|재고 확인|배송"),
        ("cp1251", "Начало|Проверить заказ|Отправить"),
        ("cp1250", "Początek|Sprawdź zamówienie|Wyślij"),
        ("cp1253", "Αρχή|Έλεγχος|Τέλος"),
        ("utf-16-be", "Start|开始"),
        ("utf-32-be", "Start|End"),
    ],
)
def test_a_short_file_in_an_older_encoding_is_read(encoding, labels):
    lines = [f'  N{number}["{label}"]\n' for number, label in enumerate(labels.split("|"))]
    text = f"flowchart TD\n{''.join(lines)}"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("label", ["Café", "Año", "Pay £5", "350°F", "It’s “ready”", "10 µm ±5"])
def test_an_english_chart_in_windows_1252_keeps_its_one_sign(label):
    english = "  A[Pack the parcel] --> B[Ship it to the customer]\n" * 20
    text = f'flowchart TD\n{english}  N["{label}"]\n'
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "reply",
    [
        f"Here it is:\n\n{FENCED}\n\nIt has A --> B.",
        f"Flowchart\n{FENCED}",
        f"```\n{CHART}\n```",
        f"~~~ Mermaid\n{CHART}\n~~~",
        f"Sure: ```mermaid\n{CHART}```",
        f"```python\nprint()\n```\n```mermaid\npie\n```\n{FENCED}",
        f"````markdown\n{FENCED}\n````",
        f"```mermaid\n{CHART}",
        f"{CHART}\n```\nThat is all.",
        f"Here is the chart.\n\n{CHART}",
        "1. Look:\n" + textwrap.indent(FENCED, "   "),
        textwrap.indent(FENCED, "> "),
    ],
)
def test_a_chart_is_found_in_a_reply(reply):
    chart = tk.parse(reply)
    assert (chart.to_dict(), chart.text.rstrip()) == (CLEAN, CHART)
    assert chart.warnings
    with pytest.raises(tk.ParseError):
        tk.parse(reply, strict=True)


def test_a_fence_in_a_markdown_file_is_no_slip(tmp_path):
    (tmp_path / "Notes.MD").write_text(f"# Notes\n\n{FENCED}\n", encoding="utf-8")
    chart = tk.load(tmp_path / "Notes.MD", strict=True)
    assert (chart.text, chart.warnings) == (CHART, [])


def test_lines_count_from_the_top_of_the_file():
    assert [w.line for w in tk.parse("Hi\n\n```mermaid\ngraph TD\nA -> B\n```").warnings] == [3, 5]
    with pytest.raises(tk.ParseError, match=r"line 5: .*\n +A\[x\n"):
        tk.parse("Hi\n\n```mermaid\ngraph TD\nA[x\n```")


def test_several_charts_are_listed_and_one_is_picked():
    text = f"{FENCED}\n\n```mermaid\ngraph TD; X\n```"
    with pytest.raises(
        tk.ParseError, match=r"2 charts.*\n  1\. line 2.*\n  2\. line 7.*graph TD; X"
    ):
        tk.parse(text)
    assert list(tk.parse(text, pick=2).nodes) == ["X"]
    assert "X (rect)" in run("-", "--pick", 2, stdin=text).stdout
    with pytest.raises(tk.ParseError, match="2 charts"):
        tk.parse(text, pick=0)


@pytest.mark.parametrize(
    ("text", "notation"),
    [
        ("graph\nA{x} --> B", "mermaid"),
        ("graph G { A -- B }", "graphviz"),
        ("// note\nstrict digraph\n{ A -> B }", "graphviz"),
        ("```dot\ndigraph { A -> B }\n```", "graphviz"),
        ("@startuml\n:A;\n:B;\n@enduml", "plantuml"),
    ],
)
def test_the_notation_is_recognised(text, notation):
    chart = tk.parse(text)
    assert (chart.notation, len(chart.edges)) == (notation, 1)


@pytest.mark.parametrize(
    ("text", "notation", "advice"),
    [
        (" \n", None, "empty"),
        ("A --> B", None, "flowchart TD"),
        ("orders.mmd", None, "load"),
        ("digraph { A }", "mermaid", "flowchart TD"),
        (CHART, "visio", "graphviz, mermaid, plantuml"),
    ],
)
def test_text_with_no_chart_is_refused(text, notation, advice):
    with pytest.raises(tk.ParseError, match=advice):
        tk.parse(text, notation)


def test_the_command_keeps_warnings_out_of_its_json():
    result = run("-", "--json", stdin="graph TD\nA -> B")
    assert len(json.loads(result.stdout)["edges"]) == 1
    assert result.stderr == "Warning: line 2: Write --> for ->.\n"


def test_the_command_fails_with_one_message():
    result = run("-", "--strict", stdin="graph TD\nA -> B")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr == "Error: line 2: Write --> for ->.\n    A -> B\n      ^\n"


def test_the_command_lists_and_draws_without_control_codes(tmp_path):
    result = run("-", "--draw", tmp_path / "out.svg", stdin='graph TD\nA["\x1b[2Jx"] -->|go| B')
    assert "A --> B  go" in result.stdout
    assert "\x1b" not in result.stdout
    assert "<svg" in (tmp_path / "out.svg").read_text(encoding="utf-8")
