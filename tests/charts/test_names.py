"""Labels in a question: odd quoting, and the work that a repetitive question takes."""

import pytest

from textflow_kit.charts import names

FINDER = names.NodeFinder({"a": "Send email", "b": "Paid"})


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ('""""send email today""""', '""""send email today""""'),
        ('x"""send email today"', 'x"""send email today"'),
        ('"x"""send email today"', '"x"""send email today"'),
        ('""""send email"""" today', '"Send email" today'),
        ('""""send email today', '"""""Send email" today'),
    ],
)
def test_a_run_of_quotes_opens_a_quotation_wherever_it_stands(question, shown):
    assert FINDER.quote_labels(question) == shown


def test_a_quotation_is_split_into_words_once_however_many_labels_it_holds(monkeypatch):
    question, split, words = '"' + "Paid " * 100 + '"', [], names.words
    monkeypatch.setattr(names, "words", lambda text: split.append(text) or words(text))
    assert FINDER.quote_labels(question) == question
    assert split.count(question) == 1
