import pytest
from scripted import ScriptedModel

import textflow_kit as tk
from textflow_kit.scoring.judge import judge_messages, read_vote, votes_needed


@pytest.mark.parametrize(
    ("reply", "vote"),
    [
        ("**Correct**", True),
        ("That is not correct.", False),
        ("Incorrect: the correct answer is 4.", False),
        ("Correct or incorrect", None),
    ],
)
def test_reading_a_vote(reply, vote):
    assert read_vote(reply) is vote


def test_a_local_judge_gets_a_constant_opening_with_examples_and_votes_once():
    local, hosted = tk.connect("local"), ScriptedModel()
    one, other = (judge_messages(local, "Why?", "So", reply) for reply in ("A", "B"))
    assert one[:-1] == other[:-1]
    assert {read_vote(each["content"]) for each in one if each["role"] == "assistant"} == {
        True,
        False,
    }
    assert judge_messages(hosted, "Why?", "So", "A") == [one[0], one[-1]]
    warm = tk.connect("local", temperature=1)
    assert [votes_needed(judge, 3) for judge in (local, warm, hosted)] == [1, 3, 3]
