"""The report of `eval`, and the findings of `audit`, each as one self-contained HTML page."""

from collections.abc import Iterator, Sequence

from crfdm.base.html_page import PAGE_END, escape, mark, page_start
from crfdm.base.wording import counted
from crfdm.data.spans import Span
from crfdm.evaluation.causes import causes_of
from crfdm.evaluation.findings import Finding, as_mistake, evidence, place
from crfdm.evaluation.mistakes import KINDS, MISSED, SPURIOUS, WRONG_BOUNDARY, Mistake, confusions
from crfdm.evaluation.report import Report
from crfdm.evaluation.scores import relaxed_rows, report_heading, report_rows, report_summary

# A browser and a reader both have limits; `--all-errors` lists everything.
_MATRIX_TYPES = 50
_MISTAKES_OF_A_KIND = 1_000
_CAUSES = 10

_STYLE = """\
.headline { font-size: 1.2rem; font-weight: 600 }
.totals tr:last-child { font-weight: 600 }
.wide { overflow-x: auto }
.matrix td { text-align: center; min-width: 1.6rem; padding: .2rem .4rem }
.matrix tr:first-child th { text-align: center; vertical-align: bottom; padding: .2rem .4rem }
.matrix.many tr:first-child th { writing-mode: vertical-rl; text-align: right; vertical-align: middle }
.right { background: hsl(140 60% 45% / var(--share)) } .wrong { background: hsl(5 85% 58% / var(--share)) }
summary { cursor: pointer; font-weight: 600; margin: .6rem 0 }
.mistakes { width: 100% } .mistakes td, .mistakes th { text-align: left; vertical-align: top }
.mistakes td { overflow-wrap: anywhere; unicode-bidi: plaintext } .mistakes td + td { width: 46% }
.findings td + td { width: 36% } .findings p { margin: 0; font-size: .8rem }
"""


def report_page(report: Report, title: str) -> str:
    return page_start(title, _STYLE) + "\n".join(_body(report)) + "\n" + PAGE_END


def _body(report: Report) -> Iterator[str]:
    scores = report.scores
    yield f'<p class="headline">{escape(report_summary(scores))}</p>'
    if report.against:
        yield f"<p>{escape(report.against.verdict())}</p>"
    yield _note(report_heading(scores))
    yield _table(report_rows(scores), "totals")
    if scores.relaxed:
        yield "<h2>Relaxed scores</h2>"
        yield _note("Overlap forgives a wrong boundary, and untyped forgives a wrong type.")
        yield _table(relaxed_rows(scores))
    if report.against:
        yield "<h2>Against the other</h2>"
        yield _table(report.against.rows(), "totals")
        yield from _mistakes(report, "fixed", report.against.fixed, "the other")
        yield from _mistakes(report, "broken", report.against.broken)
    yield f"<h2>Seen and unseen {'words' if scores.mode == 'classes' else 'entities'}</h2>"
    if report.seen_unseen:
        yield _table(report.seen_unseen_rows())
    else:
        yield _note("Add --train FILE to see how much of the score comes from remembering the training data.")
    yield "<h2>Confusion matrix</h2>"
    yield from _matrix(report)
    yield f"<h2>{escape(report.tally())}</h2>"
    boundaries = [mistake for mistake in report.mistakes if mistake.kind == WRONG_BOUNDARY]
    if (entities := sum(len(mistake.gold) for mistake in boundaries)) != len(boundaries):
        yield _note(
            "Wrong entities that overlap are one mistake, whereas the matrix counts gold entities: "
            f"its {entities:,} with a wrong boundary are {len(boundaries):,} here."
        )
    if causes := causes_of(report)[:_CAUSES]:
        rows = [[cause.name, f"{len(cause.mistakes):,}", f"{100 * cause.cost:.2f}"] for cause in causes]
        yield _table([["costliest causes", "mistakes", "cost in F1"], *rows])
    for kind in KINDS:
        yield from _mistakes(report, kind, [mistake for mistake in report.mistakes if mistake.kind == kind])


def _note(text: str) -> str:
    return f'<p class="muted">{escape(text)}</p>'


def _row(cells: Sequence[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _table(rows: list[list[str]], style: str = "") -> str:
    return "\n".join(
        [f'<table class="{style}">', _row(rows[0], "th"), *(_row(row, "td") for row in rows[1:]), "</table>"]
    )


def _matrix(report: Report) -> Iterator[str]:
    counts, by_type = confusions(report.sums.correct, report.mistakes), report.scores.by_type
    commonest = sorted(by_type, key=lambda kind: -by_type[kind].support - by_type[kind].predicted)
    types = sorted(commonest[:_MATRIX_TYPES])
    fates = [] if report.scores.mode == "classes" else [WRONG_BOUNDARY, MISSED]
    cut = f" These are the {len(types)} commonest of {len(by_type):,}." if len(types) < len(by_type) else ""
    yield _note(
        f"Each row counts a type's gold {'entities' if fates else 'tokens'} by their prediction.{cut}"
    )
    yield f'<div class="wide"><table class="matrix{" many" * (len(types) > 8)}">'
    yield _row(["", *types, *fates], "th")
    for gold in types:
        row = [(counts[gold, kind, ""], kind == gold) for kind in types]
        row += [(counts[gold, None, fate], False) for fate in fates]
        cells = (_cell(count, by_type[gold].support, right=right) for count, right in row)
        yield f"<tr><th>{escape(gold)}</th>{''.join(cells)}</tr>"
    if fates:
        cells = (_cell(counts[None, kind, SPURIOUS], by_type[kind].predicted, right=False) for kind in types)
        yield f"<tr><th>{SPURIOUS}</th>{''.join(cells)}<td></td><td></td></tr>"
    yield "</table></div>"


def _cell(count: int, total: int, *, right: bool) -> str:
    if not count:
        return "<td></td>"
    share = 0.08 + 0.6 * count / total
    return f'<td class="{"right" if right else "wrong"}" style="--share:{share:.2f}">{count:,}</td>'


def _mistakes(report: Report, kind: str, mistakes: list[Mistake], maker: str = "predicted") -> Iterator[str]:
    if not mistakes:
        return
    yield f"<details open><summary>{kind} ({len(mistakes):,})</summary>"
    yield f'<table class="mistakes">{_row(["line", "gold", maker], "th")}'
    for mistake in mistakes[:_MISTAKES_OF_A_KIND]:
        yield f'<tr><td class="muted">{report.line(mistake)}</td>{_sides(mistake, report.words)}</tr>'
    yield "</table>"
    if len(mistakes) > _MISTAKES_OF_A_KIND:
        yield _note(f"These are the first {_MISTAKES_OF_A_KIND:,}; --all-errors lists them all.")
    yield "</details>"


def _sides(mistake: Mistake, words: list[str]) -> str:
    def cell(spans: list[Span]) -> str:
        pieces = mistake.pieces(spans, words)
        marked = (escape(text) if label is None else mark(escape(text), label) for text, label in pieces)
        return f"<td>{' '.join(marked)}</td>"

    return cell(mistake.gold) + cell(mistake.predicted)


def findings_page(findings: Sequence[Finding], title: str) -> str:
    rows = (
        f"<tr><td><b>{escape(finding.kind)}</b>{_note(place(finding))}{_note(evidence(finding))}</td>"
        f"{_sides(as_mistake(finding), finding.tokens)}</tr>"
        for finding in findings
    )
    body = [
        _note(f"{counted(len(findings), 'label')} to check, the most doubtful first."),
        f'<table class="mistakes findings">{_row(["", "given", "suggested"], "th")}',
        *rows,
        "</table>\n",
    ]
    return page_start(title, _STYLE) + "\n".join(body) + PAGE_END
