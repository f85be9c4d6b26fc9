"""The report of `eval`, and the findings of `audit`, each as one self-contained HTML page."""

from collections.abc import Iterable, Iterator, Sequence

from crfdm.base.html_page import PAGE_END, escape, isolated, page_start, row, table
from crfdm.base.wording import counted
from crfdm.data.spans import Span
from crfdm.evaluation.causes import causes_of
from crfdm.evaluation.findings import Finding, as_mistake, evidence, words_of
from crfdm.evaluation.mistakes import MISSED, SPURIOUS, WRONG_BOUNDARY, Mistake, confusions
from crfdm.evaluation.report import Report
from crfdm.evaluation.scores import relaxed_rows, report_heading, report_rows, report_summary
from crfdm.evaluation.words import Words
from crfdm.io.marked_text import Highlighter, main_direction

# A browser and a reader both have limits; `--all-errors` lists everything.
_MATRIX_TYPES = 50
_CAUSES, _COSTLIEST_CAUSES = 100, 10
_EXAMPLES, _EXAMPLES_IN_SIGHT = 500, 3

_OTHER_TYPES = "other types"
_SECTIONS = {"scores": "Scores", "matrix": "Confusion matrix", "mistakes": "Mistakes"}

_STYLE = """\
.headline { font-size: 1.2rem; font-weight: 600 }
nav a { display: inline-block; margin-right: 1.2rem }
h3 { font-size: 1rem; margin: 1.6rem 0 .2rem }
.totals tr:last-child { font-weight: 600 }
.matrix td { text-align: center; min-width: 1.6rem; padding: .2rem .4rem }
.matrix tr:first-child th { text-align: center; vertical-align: bottom; padding: .2rem .4rem }
.matrix.many tr:first-child th { writing-mode: vertical-rl; text-align: right; vertical-align: middle }
.matrix th:first-child { position: sticky; left: 0; background: Canvas; max-width: 40vw }
.right { background: hsl(140 60% 45% / var(--share)) } .wrong { background: hsl(5 85% 58% / var(--share)) }
summary { cursor: pointer; padding: .3rem 0 } details details { margin-left: 1rem }
.example { border-top: 1px solid var(--rule); padding: .4rem 0 }
.example p { margin: 0; font-size: .85rem; color: var(--muted) } .example p b { color: CanvasText }
dl { display: grid; grid-template-columns: 5rem minmax(0, 1fr); align-items: baseline; margin: 0 }
dt { font-size: .85rem; color: var(--muted) }
dd.text { margin: 0; line-height: 1.8; unicode-bidi: isolate; text-align: left }
"""


def report_page(report: Report, title: str) -> str:
    return page_start(title, _STYLE) + "\n".join(_body(report)) + "\n" + PAGE_END


def _body(report: Report) -> Iterator[str]:
    scores, highlighter = report.scores, Highlighter(report.scores.by_type)
    yield f'<p class="headline">{escape(report_summary(scores))}</p>'
    if report.against:
        yield f"<p>{escape(report.against.verdict())}</p>"
    yield "<nav>" + " ".join(f'<a href="#{key}">{name}</a>' for key, name in _SECTIONS.items()) + "</nav>"
    yield '<h2 id="scores">Scores</h2>'
    yield _note(report_heading(scores))
    yield _table("Scores", report_rows(scores), "totals")
    if scores.relaxed:
        yield "<h2>Relaxed scores</h2>"
        yield _note("Overlap forgives a wrong boundary, and untyped forgives a wrong type.")
        yield _table("Relaxed scores", relaxed_rows(scores))
    if against := report.against:
        yield "<h2>Against the other</h2>"
        yield _table("Against the other", against.rows(), "totals")
        for name, own, maker in (
            ("fixed", against.fixed, "the other"),
            ("broken", against.broken, "predicted"),
        ):
            yield from _folded(f"{name} ({len(own):,})", _examples(report, own, highlighter, maker))
    yield f"<h2>Seen and unseen {'words' if scores.mode == 'classes' else 'entities'}</h2>"
    if report.seen_unseen:
        yield _table("Seen and unseen", report.seen_unseen_rows())
    else:
        yield _note("Add --train FILE to see how much of the score comes from remembering the training data.")
    yield '<h2 id="matrix">Confusion matrix</h2>'
    yield from _matrix(report)
    yield f'<h2 id="mistakes">{escape(report.tally())}</h2>'
    boundaries = [mistake for mistake in report.mistakes if mistake.kind == WRONG_BOUNDARY]
    if (entities := sum(len(mistake.gold) for mistake in boundaries)) != len(boundaries):
        yield _note(
            "Wrong entities that overlap are one mistake, whereas the matrix counts gold entities: "
            f"its {entities:,} with a wrong boundary are {len(boundaries):,} here."
        )
    if report.mistakes:
        yield from _causes(report, highlighter)


def _note(text: str) -> str:
    return f'<p class="muted">{escape(text)}</p>'


def _table(name: str, rows: list[list[str]], style: str = "") -> str:
    return table(name, rows[0], (row(map(escape, cells)) for cells in rows[1:]), style)


def _folded(summary: str, parts: Sequence[str]) -> list[str]:
    return [f"<details><summary>{escape(summary)}</summary>", *parts, "</details>"] if parts else []


def _matrix(report: Report) -> Iterator[str]:
    counts, by_type = confusions(report.sums.correct, report.mistakes), report.scores.by_type
    commonest = sorted(by_type, key=lambda kind: -by_type[kind].support - by_type[kind].predicted)
    types = sorted(commonest[:_MATRIX_TYPES])
    has_chunks = report.scores.mode != "classes"
    for (gold, guess, _), count in list(counts.items()):
        if gold in types and guess is not None and guess not in types:
            counts[gold, None, _OTHER_TYPES] += count
    fates = [_OTHER_TYPES] * any(key[2] == _OTHER_TYPES for key in counts) + [
        WRONG_BOUNDARY,
        MISSED,
    ] * has_chunks
    cut = f" These are the {len(types)} commonest of {len(by_type):,}." if len(types) < len(by_type) else ""
    yield _note(
        f"Each row counts a type's gold {'entities' if has_chunks else 'tokens'} by their prediction.{cut}"
    )
    rows = []
    for gold in types:
        own = [(counts[gold, kind, ""], kind == gold) for kind in types]
        own += [(counts[gold, None, fate], False) for fate in fates]
        cells = (_cell(count, by_type[gold].support, right=right) for count, right in own)
        rows.append(f"<tr><th>{escape(gold)}</th>{''.join(cells)}</tr>")
    if has_chunks:
        cells = (_cell(counts[None, kind, SPURIOUS], by_type[kind].predicted, right=False) for kind in types)
        rows.append(f"<tr><th>{SPURIOUS}</th>{''.join(cells)}{'<td></td>' * len(fates)}</tr>")
    yield table("Confusion matrix", ["", *types, *fates], rows, "matrix" + " many" * (len(types) > 8))


def _cell(count: int, total: int, *, right: bool) -> str:
    if not count:
        return "<td></td>"
    share = 0.08 + 0.5 * count / total
    return f'<td class="{"right" if right else "wrong"}" style="--share:{share:.2f}">{count:,}</td>'


def _causes(report: Report, highlighter: Highlighter) -> Iterator[str]:
    """Show a few examples of the costliest causes, and fold the rest away."""
    causes = causes_of(report)
    costliest, cheaper = causes[:_COSTLIEST_CAUSES], causes[_COSTLIEST_CAUSES:]
    rows = (
        row([f'<a href="#cause-{number}">{escape(name)}</a>', f"{len(mistakes):,}", f"{100 * cost:.2f}"])
        for number, (name, mistakes, cost) in enumerate(costliest, 1)
    )
    yield table("Costliest causes", ["costliest causes", "mistakes", "cost in F1"], rows)
    for number, (name, mistakes, _) in enumerate(costliest, 1):
        yield f'<h3 id="cause-{number}">{escape(name)} ({len(mistakes):,})</h3>'
        examples = _examples(report, mistakes, highlighter)
        yield from examples[:_EXAMPLES_IN_SIGHT]
        yield from _folded(f"{len(mistakes) - _EXAMPLES_IN_SIGHT:,} more", examples[_EXAMPLES_IN_SIGHT:])
    if cheaper:
        yield "<h3>Cheaper causes</h3>"
        listed = [
            part
            for name, mistakes, _ in causes[_COSTLIEST_CAUSES:_CAUSES]
            for part in _folded(f"{name} ({len(mistakes):,})", _examples(report, mistakes, highlighter))
        ]
        if len(causes) > _CAUSES:
            listed.append(
                _note(f"These are the {_CAUSES} costliest causes; --all-errors lists every mistake.")
            )
        left = counted(sum(len(cause.mistakes) for cause in cheaper), "mistake")
        yield from _folded(f"{counted(len(cheaper), 'cause')} of {left}", listed)


def _examples(
    report: Report, mistakes: list[Mistake], highlighter: Highlighter, maker: str = "predicted"
) -> list[str]:
    examples = [
        _example(_place(*report.source(one)), _sides(one, report.words, highlighter, "gold", maker))
        for one in mistakes[:_EXAMPLES]
    ]
    if len(mistakes) > _EXAMPLES:
        examples.append(_note(f"These are the first {_EXAMPLES:,}; --all-errors lists them all."))
    return examples


def _place(path: str | None, line: int | None) -> str:
    return ":<wbr>".join(isolated(str(part)) for part in (path, line) if part is not None)


def _example(heading: str, sides: str, more: Iterable[str] = ()) -> str:
    return f'<div class="example"><p>{heading}</p>{sides}{"".join(more)}</div>'


def _sides(mistake: Mistake, words: Words, highlighter: Highlighter, *names: str) -> str:
    """Draw the context as each named side marks it: the gold one, and then the predicted one."""
    text = words.text(mistake.first, mistake.end)

    def side(name: str, spans: Sequence[Span], beside: Sequence[Span]) -> str:
        drawn = highlighter.html(text, words.marks(mistake.first, mistake.end, spans, beside))
        return f'<dt>{name}</dt><dd class="text" lang="" dir="{main_direction(text)}">{drawn}</dd>'

    return f"<dl>{''.join(map(side, names, (mistake.gold, mistake.predicted), mistake.beside))}</dl>"


def findings_page(findings: Sequence[Finding], total: int, title: str) -> str:
    """`findings` are the first of this many in all."""
    every = [one for finding in findings for one in (finding, *finding.conflicts)]
    highlighter = Highlighter(span.label for one in every for span in one.given + one.suggested)

    def sides(finding: Finding, *names: str) -> str:
        return _sides(as_mistake(finding), words_of(finding), highlighter, *names)

    def place(finding: Finding) -> str:
        characters = ", characters {}-{}".format(*finding.characters) if finding.characters else ""
        return _place(finding.path, finding.line) + characters

    cut = f" These are the first {len(findings):,}; --count shows more." if len(findings) < total else ""
    body = [_note(f"{counted(total, 'label')} to check, the most doubtful first.{cut}")]
    for finding in findings:
        heading = f"<b>{escape(finding.kind)}</b> at {place(finding)} ({escape(evidence(finding))})"
        conflicts = (f"<p>in conflict at {place(one)}</p>{sides(one, 'given')}" for one in finding.conflicts)
        body.append(_example(heading, sides(finding, "given", "suggested"), conflicts))
    return page_start(title, _STYLE) + "\n".join(body) + "\n" + PAGE_END
