"""The tokens that both tools are given, and the check that no task falls."""

from benchmarks import regression
from benchmarks.atoms import TASKS, Record, atoms_of, span_f1, spans_of
from benchmarks.pages import DOCS, RESULTS


def test_atoms_keep_every_span_within_reach():
    record = Record("서울에 A12\nflat 3.", frozenset({(0, 2, "CITY"), (4, 14, "HOME")}))
    [atoms] = atoms_of([record])
    assert atoms.tokens == ["서", "울", "에", "A", "12", "flat", "3", "."]
    assert atoms.gaps == ["line", "none", "none", "space", "none", "line", "space", "none"]
    assert span_f1([record], spans_of([atoms], [atoms.labels], 1)) == 100
    assert span_f1([record], [{(0, 2, "CITY"), (4, 13, "HOME")}]) == 50


def test_a_fall_beyond_the_noise_fails(monkeypatch):
    cells = regression.published((DOCS / RESULTS).read_text("utf-8"))
    assert tuple(cells) == TASKS
    raw, atoms = (float(cells["recipes"][f"crfdm, {kind}"].split()[0]) for kind in ("raw text", "atoms"))
    monkeypatch.setattr(regression, "on_raw_text", lambda _: [raw - 0.2])
    monkeypatch.setattr(regression, "on_atoms", lambda _: [atoms + 1])
    assert regression.main(["recipes"]) == 0
    monkeypatch.setattr(regression, "on_atoms", lambda _: [atoms - 2])
    assert regression.main(["recipes"]) == 1
