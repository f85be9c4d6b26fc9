import numpy as np
import pytest

from crfdm.base.errors import CrfdmError
from crfdm.data.rules import (
    Exclusion,
    Implication,
    LabelsPerRow,
    Share,
    Together,
    read_constraints,
    rules_from_tables,
    rules_to_tables,
)
from crfdm.inference.stars.pairwise import label_counts
from crfdm.multilabel.label_rules import ESTIMATES, LabelRules

LABELS = ["a", "b", "c", "d"]
TOML = """\ufeff
[[share]]
label = "a"
min = 0.1
[[together]]
labels = ["d", "b"]
max = 0.2
[labels_per_row]
max = 3
[[exclusion]]
labels = ["a", "b", "c"]
[[implication]]
label = "c"
implies = "d"
"""


def test_a_file_gives_the_same_rules_as_objects(tmp_path):
    (tmp_path / "rules.toml").write_text(TOML, "utf-8", newline="\r\n")
    rules = read_constraints(tmp_path / "rules.toml")
    assert rules == [
        Share("a", min=0.1),
        Together(("d", "b"), max=0.2),
        LabelsPerRow(max=3),
        Exclusion(("a", "b", "c")),
        Implication("c", "d"),
    ]
    assert rules_from_tables(rules_to_tables(rules)) == rules
    resolved = LabelRules(rules, LABELS)
    resolved.check()
    share, together = resolved.whole_set(50)
    assert (share.terms, share.low, together.high) == ({0: 1.0}, 5, 10)
    assert label_counts(np.array([[0, 1, 0, 1]] * 7, bool))[list(together.terms)] == [7]
    assert resolved.per_row().exclusions.tolist() == [[0, 1], [0, 2], [1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[[share]\n", "rules.toml:2: this is not valid TOML"),
        ("[[shares]]", "'shares' is not a kind of rule"),
        ("share = 3", r"under a line \[\[share\]\]"),
        ("[[share]]\nlabel='a'\nminimum=0.1", "share rule 1 has the unknown key 'minimum'"),
        ("[[share]]\nmin=0.1", "lacks the key 'label'"),
        ("[[share]]\nlabel='a'", "needs min, max or both"),
        ("[[share]]\nlabel='a'\nmin=5", "min = 5.*0.05 is 5%"),
        ("[[share]]\nlabel='a'\nmin=nan", "from 0 to 1"),
        ("[[share]]\nlabel='a'\nmin=0.5\nmax=0.2", "min is above max"),
        ("[[exclusion]]\nlabels='ab'", "must be a list"),
        ("[[exclusion]]\nlabels=['a', 'a']", "each named once"),
        ("[labels_per_row]\nmin=1.5", "must be a count"),
        pytest.param("x = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_faults_in_a_file_are_named(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(CrfdmError, match=message):
        read_constraints(tmp_path / "rules.toml")


def test_an_unknown_label_names_its_rule():
    with pytest.raises(CrfdmError, match=r"rule implication .*there is no label 'e'"):
        LabelRules([Implication("a", "e")], LABELS)


@pytest.mark.parametrize(
    "culprits",
    [
        [LabelsPerRow(min=5)],
        [LabelsPerRow(min=3), LabelsPerRow(max=2)],
        [LabelsPerRow(min=3), Exclusion(("a", "b", "c"))],
        [Implication("a", "b"), Exclusion(("a", "b"))],
        [Implication("a", "b"), Implication("b", "c"), LabelsPerRow(max=2)],
        [Share("a", min=0.4), Share("a", max=0.3)],
        [Share("a", min=0.6), Share("b", min=0.6), Exclusion(("a", "b"))],
        [Share("a", min=0.4), Share("b", min=0.4), Share("c", min=0.4), Exclusion(("a", "b", "c"))],
        [Share("a", min=0.5), Share("b", max=0.2), Implication("a", "b")],
        [Together(("a", "b"), min=0.3), Share("b", max=0.2)],
        [Together(("a", "b"), min=0.1), Exclusion(("a", "b"))],
        [Share("*", max=0.1), LabelsPerRow(min=1)],
    ],
)
def test_contradictions_name_the_rules_to_blame_and_no_other(culprits):
    with pytest.raises(CrfdmError, match="contradictory") as caught:
        LabelRules([Share("d", max=0.9), *culprits], LABELS).check()
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == list(map(str, culprits))


def test_estimates_hold_for_their_rows_and_give_way_to_the_user():
    labels = np.random.default_rng(0).random((200, 4)) < 0.3
    estimated = LabelRules([], LABELS).with_estimates(labels, ESTIMATES)
    counts, bounds = label_counts(labels), estimated.whole_set(200)
    assert len(bounds) == 4 + 6
    assert all(
        bound.low <= counts[list(bound.terms)].sum() <= bound.high < bound.low + 10 for bound in bounds
    )
    assert estimated.per_row().allow(labels).all()
    merged = LabelRules([Share("a", min=0.9)], LABELS).with_estimates(labels, ESTIMATES)
    assert [rule for rule in merged.rules if "'a'" in str(rule)] == [Share("a", min=0.9)]
    assert sum(isinstance(rule, Share) for rule in merged.rules) == 4
