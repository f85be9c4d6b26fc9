import pytest

from crfdm.data.tokenization.characters import is_inside_word


@pytest.mark.parametrize(
    ("before", "after", "is_inside"),
    [
        ("cafe\u0301", "s", True),
        ("Vie\u0323\u0302", "t", True),
        ("cafe", "\u0301", True),
        ("Ann \u2764\ufe0f", "you", False),
        ("1\ufe0f\u20e3", "first", False),
        ("\u0301", "a", False),
    ],
)
def test_a_mark_belongs_to_a_word_only_if_what_it_stands_on_does(before, after, is_inside):
    assert is_inside_word(before + after, len(before)) == is_inside
