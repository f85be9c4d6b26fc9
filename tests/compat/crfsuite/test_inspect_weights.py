import pytest
from sklearn.exceptions import NotFittedError

from crfdm import CRF, CrfdmError

X = [[{"w": "Ana"}, {"w": "saw"}, {"w": "San"}, {"w": "Remo"}], [{"w": "Bo"}, {"w": "saw"}]]
Y = [["B-PER", "O", "B-LOC", "I-LOC"], ["B-PER", "O"]]


def test_the_overview_has_the_estimators_own_weights():
    crf = CRF(c2=0.1, all_possible_transitions=True).fit(X, Y)
    overview = crf.inspect()
    shown = {(name, state): weight for rows in overview.features.values() for weight, state, name in rows}
    assert shown == pytest.approx(crf.state_features_, abs=1e-5)
    steps = {(before, after): weight for weight, before, after in overview.transitions}
    assert steps == pytest.approx(crf.transition_features_, abs=1e-5)
    weight = crf.state_features_["w:saw", "O"]
    assert str(crf.inspect("O", top=1)).endswith(f"\n\nStrongest features of O\n  {weight:+.2f}  O  w:saw")


def test_a_scheme_groups_labels_by_type_and_forbids_transitions():
    overview = CRF(scheme="IOB2").fit(X, Y).inspect(["LOC"])
    assert {row.feature for row in overview.features["LOC"]} == {"w:San", "w:Remo"}
    assert ("O", "I-LOC") not in [row[1:] for row in overview.transitions]


def test_labels_need_not_be_strings_and_bad_requests_are_named():
    crf = CRF().fit(X, [[1, 0, 2, 2], [1, 0]])
    assert [row.feature for row in crf.inspect([0]).features["0"]] == ["w:saw"]
    with pytest.raises(CrfdmError, match="no label '7'; it has 1, 0, 2"):
        crf.inspect([7])
    with pytest.raises(CrfdmError, match="top must be"):
        crf.inspect(top=0)
    with pytest.raises(NotFittedError):
        CRF().inspect()
