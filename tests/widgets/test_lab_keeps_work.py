"""Nothing that was typed into the lab, or uploaded, is lost or given to the wrong question."""

import json
import random

import pytest
from scripted import ScriptedModel
from widget_text import shown, upload

import textflow_kit as tk

CHART = "graph TD\nA[Mix] --> B{Smooth?}\nB -->|Yes| C[Bake]\nB -->|No| A"
OTHER = "digraph { Wash -> Rinse -> Spin -> Dry }"


def new_lab(chart=None, says="Yes", **options):
    return tk.QuestionLab(chart, ScriptedModel(lambda _: says), strategies="plain", **options)


def saved(lab, folder):
    return {each.question: each.answer for each in tk.load_dataset(lab.save(folder)).questions}


def listed(lab):
    return {question: field.value for question, (field, _) in lab.questions.rows.items()}


def charts_to_pick(lab):
    for name in lab.editor.picker.options:
        yield lab.notepad.pages[name].text


def test_the_work_is_back_in_a_new_lab(tmp_path):
    lab = new_lab(drafts=tmp_path)
    lab.editor.source.value = CHART
    lab.ask("Is it baked?", "Yes")
    lab.question.value = "Typed, and never asked?"

    again = new_lab(drafts=tmp_path)
    assert again.editor.source.value == CHART and "earlier work is back" in shown(again)
    assert listed(again) == {"Is it baked?": "Yes", "Typed, and never asked?": ""}


def test_a_lab_opens_on_the_chart_that_its_code_names(tmp_path):
    new_lab(drafts=tmp_path).editor.source.value = CHART
    lab = new_lab(OTHER, drafts=tmp_path)
    assert "Rinse" in lab.ask("Why?")[0].chart.nodes and CHART in charts_to_pick(lab)


def test_nothing_is_written_for_bundled_questions_or_outside_a_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new_lab(drafts="drafts").ask("How many nodes does the chart have?")
    new_lab(CHART).ask("Why?", "Because")
    assert list(tmp_path.iterdir()) == []


def test_two_labs_in_one_folder_keep_each_others_work(tmp_path):
    one, two = new_lab(CHART, drafts=tmp_path), new_lab(CHART, drafts=tmp_path)
    one.ask("First?", "1")
    two.ask("Second?", "2")
    one.editor.source.value = OTHER
    two.editor.source.value = "graph LR; Other --> Work"
    lab = new_lab(CHART, drafts=tmp_path)
    assert listed(lab) == {"First?": "1", "Second?": "2"}
    assert {OTHER, "graph LR; Other --> Work"} <= set(charts_to_pick(lab))


def test_drafts_that_cannot_be_read_or_written_are_reported(tmp_path):
    (tmp_path / "torn.json").write_text('{"name": ', encoding="utf-8")
    assert "Not all of your work" in shown(new_lab(drafts=tmp_path))
    lab = new_lab(drafts=tmp_path / "torn.json" / "below")
    lab.editor.source.value = CHART
    assert "Not all of your work" in shown(lab) and len(lab.chart.nodes) == 3


def test_a_true_answer_typed_before_its_question_leaves_the_last_one_alone(tmp_path):
    lab = new_lab(CHART)
    lab.ask("Is it baked?", "Yes")
    lab.gold.value = "No"
    assert saved(lab, tmp_path) == {"Is it baked?": "Yes"}
    lab.question.value = "Is it fried?"
    assert saved(lab, tmp_path) == {"Is it baked?": "Yes", "Is it fried?": "No"}


@pytest.mark.parametrize("question", ["", "How many nodes?"])
def test_an_edit_clears_a_true_answer_that_was_typed_before_asking(question):
    lab = new_lab(CHART, says="4")
    lab.question.value, lab.gold.value = question, "3"
    lab.editor.source.value += "\nC --> D[Cool]"
    lab.ask("How many nodes?")
    assert lab.gold.value == "" and "wrong" not in shown(lab)


def test_ones_own_chart_outlasts_an_edit_to_another_and_an_upload():
    lab = new_lab()
    lab.editor.source.value = CHART
    lab.editor.picker.value = "tea"
    lab.editor.source.value += "x"
    upload(lab, "wash.dot", OTHER.encode())
    lab.editor.picker.value = "(your own)"
    assert lab.editor.source.value == CHART
    assert lab.editor.picker.options[:3] == ("(your own)", "tea, edited", "wash.dot")


def test_questions_outlast_an_edit_and_cards_name_their_chart():
    lab = new_lab(tk.example("tea"))
    examples = lab.examples.options
    lab.ask("Is it hot?", "Yes")
    original = lab.editor.source.value
    lab.editor.source.value = original + "\nextra[Add honey]"
    assert listed(lab) == {"Is it hot?": ""} and lab.examples.options == examples
    assert "tea, which is no longer the chart above" in shown(lab) and "✓ right" in shown(lab)
    lab.editor.source.value = original
    assert listed(lab) == {"Is it hot?": "Yes"} and "no longer" not in shown(lab)


def test_a_question_can_be_corrected_and_removed_even_once_it_is_saved(tmp_path):
    lab = new_lab(CHART)
    lab.ask("Is it bakde?", "Yes")
    lab.ask("Is it baked?", "No")
    assert len(saved(lab, tmp_path)) == 2 and "✗ wrong" in shown(lab)
    lab.questions.rows["Is it bakde?"][1].click()
    lab.questions.rows["Is it baked?"][0].value = "Yes"
    assert saved(lab, tmp_path) == {"Is it baked?": "Yes"} and "✓ right" in shown(lab)


def test_saving_adds_to_a_set_and_leaves_its_other_rows_as_they_are(tmp_path):
    (tmp_path / "wash.dot").write_text(OTHER, encoding="utf-8")
    theirs = {"chart": "wash.dot", "question": "How many?", "answer": 4, "author": "Mia"}
    (tmp_path / "questions.jsonl").write_text(json.dumps(theirs), encoding="utf-8")
    lab = new_lab(CHART)
    lab.ask("Is it baked?", "Yes")
    assert saved(lab, tmp_path) == {"How many?": "4", "Is it baked?": "Yes"}
    assert json.loads((tmp_path / "questions.jsonl").read_bytes().splitlines()[0]) == theirs


def test_saving_never_replaces_another_chart_and_needs_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs = [tk.Question("tea", "mine", "How many?", "4")]
    tk.Dataset.from_questions("d", theirs, {"tea": OTHER}).save("set")
    lab = new_lab(tk.example("tea"))
    lab.ask("Is it hot?", "Yes")
    with pytest.raises(tk.TextflowError, match="holds another chart"):
        lab.save("set")
    assert tk.load_dataset("set").charts == {"tea": OTHER}
    lab.folder.value = " "
    lab.save_button.click()
    assert "Name a folder" in shown(lab) and [each.name for each in tmp_path.iterdir()] == ["set"]


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_actions_loses_a_true_answer(seed, tmp_path):
    order, given = random.Random(seed), {}
    lab = new_lab(CHART, drafts=tmp_path / "drafts")
    for number in range(25):
        source = lab.editor.source
        match order.choice(["paste", "edit", "pick", "upload", "answer", "restart"]):
            case "paste":
                source.value = f"graph TD\np{number} --> q{number} --> r{number} --> s{number}"
            case "edit":
                source.value += f"\nextra{number}"
            case "pick":
                lab.editor.picker.value = order.choice(lab.editor.picker.options[:5])
            case "upload":
                upload(lab, "same-name.mmd", f"graph LR\nu{number} --> v{number}".encode())
            case "restart":
                lab = new_lab(drafts=tmp_path / "drafts")
            case "answer":
                lab.question.value, lab.gold.value = f"Question {number}?", str(number)
                given[f"Question {number}?"] = str(number), source.value.strip()
    pages = new_lab(drafts=tmp_path / "drafts").notepad.pages.values()
    assert given == {q: (a, page.text) for page in pages for q, a in page.answers.items() if a}
