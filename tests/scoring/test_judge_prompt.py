import pytest

from textflow_kit.scoring.judge import read_vote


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
