"""Label Studio's exports, JSON, JSON-MIN and CSV, as plain records with "text" and "entities"."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from crfdm.base.wording import counted
from crfdm.data.labels.schemes import UNKNOWN
from crfdm.io.formats.json_keys import SPAN_KEYS, as_keys, chosen_labels, column_keys, text_of
from crfdm.io.formats.json_offsets import without_blanks
from crfdm.io.formats.json_parsing import Record, is_list_of
from crfdm.io.json_lines import with_results
from crfdm.io.options import ReadOptions

Object = dict[str, Any]

# What JSON-MIN says of an annotation, among the fields of the task's data.
_ABOUT_ANNOTATION = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_UNNAMED_TEXT = "$undefined$"  # the field of an uploaded text file
_ADDRESS = re.compile(r"(?:[\w-]+://|/data/)\S+")


class _Task(NamedTuple):
    """The record's fields are the task's data. Each annotation and prediction has a "result" list."""

    record: Record
    annotations: list[Object]
    predictions: list[Object]

    def results(self) -> Iterator[Object]:
        return (result for one in (*self.annotations, *self.predictions) for result in one["result"])


def is_task(record: Record) -> bool:
    fields = record.fields
    is_blank = {"annotation_id", "lead_time"} <= fields.keys() and fields.keys().isdisjoint(SPAN_KEYS)
    return _is_full(record) or is_blank or any(map(_is_regions, fields.values()))


def plain_records(records: Sequence[Record], options: ReadOptions, *, every: bool) -> list[Record]:
    """A record for `every` task, or else for each that has been annotated."""
    rows = [_full_task(record) if _is_full(record) else _brief_task(record) for record in records]
    rows = _of_chosen_controls(rows, options) if options.labeled else rows
    if not column_keys(rows[0].record, options):
        options = replace(options, columns=(_text_key(rows),))
    tasks = _joined(rows, options)
    chosen = _chosen(tasks, every) if options.labeled else [(task, []) for task in tasks]
    records = []
    for (record, _, _), spans in chosen:
        results = {"text": text_of(record, options), "entities": spans}
        records.append(record._replace(fields=with_results(record.fields, results)))
    return records


def _is_full(record: Record) -> bool:
    return isinstance(record.fields.get("data"), dict) and record.fields.keys().isdisjoint({"text", "tokens"})


def _is_regions(values: Any) -> bool:
    """JSON-MIN lists spans under the name that the project gave its labels."""
    first = values[0] if isinstance(values, list) and values else None
    return (
        isinstance(first, dict)
        and "start" in first
        and "label" not in first
        and any(key.endswith("labels") for key in first)
    )


def _joined(rows: list[_Task], options: ReadOptions) -> list[_Task]:
    """JSON-MIN repeats a task for each of its annotations, whose choices and notes may differ."""
    tasks: dict[Hashable, _Task] = {}
    for number, row in enumerate(rows):
        is_repeatable = any("annotation_id" in annotation for annotation in row.annotations)
        key = (row.record.name(), text_of(row.record, options)) if is_repeatable else number
        if tasks.setdefault(key, row) is not row:
            tasks[key].annotations.extend(row.annotations)
    return list(tasks.values())


def _of_chosen_controls(tasks: list[_Task], options: ReadOptions) -> list[_Task]:
    """A project may have several sets of labels, and `label_column` gives their names."""
    names = chosen_labels(options)
    found = {str(one.get("from_name")) for task in tasks for one in task.results()}
    if found and (missing := [name for name in as_keys(options.label_column) if name not in found]):
        message = f'`label_column` names "{missing[0]:.60}", but the results are from {sorted(found)!r:.200}'
        raise tasks[0].record.error(message)
    if found.isdisjoint(names):
        return tasks

    def kept(markings: list[Object]) -> list[Object]:
        return [
            one | {"result": [r for r in one["result"] if r.get("from_name") in names]} for one in markings
        ]

    return [_Task(task.record, kept(task.annotations), kept(task.predictions)) for task in tasks]


def _full_task(record: Record) -> _Task:
    fields = record.fields
    data = {("text" if key == _UNNAMED_TEXT else key): value for key, value in fields["data"].items()}
    annotations = _markings(record, "annotations" if "annotations" in fields else "completions")
    # An export may give only the numbers of a task's predictions.
    predictions = [] if is_list_of(int, fields.get("predictions")) else _markings(record, "predictions")
    own = {key: fields[key] for key in ("id", "meta") if fields.get(key) not in (None, {})}
    return _Task(record._replace(fields=own | data), annotations, predictions)


def _markings(record: Record, key: str) -> list[Object]:
    """One whose result is null says nothing, whereas an empty list says that there is no entity."""
    markings = record.fields.get(key) or []
    if is_list_of(dict, markings):
        markings = [one for one in markings if one.get("result", []) is not None]
    if not is_list_of(dict, markings) or not all(is_list_of(dict, one.get("result")) for one in markings):
        raise record.error(f'"{key}" must be a list of objects, each with a "result" list; export it again')
    return markings


def _brief_task(record: Record) -> _Task:
    fields = record.fields
    regions = [key for key, values in fields.items() if _is_regions(values)]
    result = [
        {
            "type": "labels" if isinstance(value, dict) and "labels" in value else key,
            "from_name": key,
            "value": value,
        }
        for key in regions
        for value in fields[key]
    ]
    if other := [key for key in SPAN_KEYS if key not in regions and _has_spans(fields.get(key))]:
        raise record.error(
            f'the spans in "{other[0]}" are not in Label Studio\'s form; use one form in a file'
        )
    about = {key: fields[key] for key in _ABOUT_ANNOTATION if key in fields}
    data = {key: value for key, value in fields.items() if key not in regions and key not in about}
    is_annotated = bool(result) or about.get("annotation_id", True) not in (None, "")
    return _Task(record._replace(fields=data), [about | {"result": result}] if is_annotated else [], [])


def _has_spans(values: Any) -> bool:
    return isinstance(values, list) and any(isinstance(value, list | dict) for value in values)


def _text_key(tasks: list[_Task]) -> str:
    """The field that was annotated. The export leaves out the project's settings, which name it."""
    keys = list(tasks[0].record.fields)
    for record, _, _ in tasks:
        keys = [key for key in keys if isinstance(record.fields.get(key), str) and key != "id"]
        if not keys:
            raise record.error('this task has no field of text that all tasks share; give each a "text"')
    spans = [(task.record, one) for task in tasks for one in task.results() if _is_span(one)]
    targets = sorted({str(one["to_name"]) for _, one in spans if "to_name" in one})
    if len(targets) > 1:
        raise tasks[0].record.error(f"spans mark several texts, {targets!r:.80}; keep the results of one")
    quotes = [(record, quote) for record, one in spans if isinstance(quote := one["value"].get("text"), str)]
    if len(keys) > 1:
        keys = [key for key in keys if all(_holds(own.fields[key], quote) for own, quote in quotes)] or keys
    keys = [key for key in keys if key in targets] or [key for key in keys if key == "text"] or keys
    if len(keys) > 1:
        raise tasks[0].record.error(f'any of {keys!r:.80} could be the text; rename the right one to "text"')
    if not quotes and all(_ADDRESS.fullmatch(task.record.fields[keys[0]]) for task in tasks):
        raise tasks[0].record.error(f'"{keys[0]}" holds an address, not the text; put the text in its place')
    return keys[0]


def _holds(text: str, quote: str) -> bool:
    return quote in text or without_blanks(quote) in without_blanks(text)


def _is_span(result: Object) -> bool:
    return str(result.get("type", "labels")).lower() == "labels" and isinstance(result.get("value"), dict)


def _chosen(tasks: list[_Task], every: bool) -> list[tuple[_Task, list[Object]]]:
    """The tasks that have been annotated, or `every` one, each with one annotation's spans."""
    if not any(task.annotations for task in tasks) and any(task.predictions for task in tasks):
        tasks[0].record.warn(
            "no task has an annotation, so the predictions are read, which nobody has checked"
        )
        tasks = [task._replace(annotations=task.predictions) for task in tasks]
    tasks = [task._replace(annotations=_standing(task.annotations), predictions=[]) for task in tasks]
    done = [task for task in tasks if task.annotations]
    left = [task for task in tasks if not task.annotations]
    if not (done or every):
        raise left[0].record.error(
            "no task has an annotation that was submitted; label some, and export again"
        )
    _check_other_results(done)
    if left and not every:
        left[0].record.warn(
            f"left out {counted(len(left), 'task')} with no submitted annotation, the first here"
        )
    if disputed := [task for task in done if _is_disputed(task)]:
        disputed[0].record.warn(
            f"annotations differ in {counted(len(disputed), 'task')}, the first here; "
            "the latest is read, so mark another as ground truth to prefer it"
        )
    return [
        (task, _entities(task.annotations[-1]) if task.annotations else [])
        for task in (tasks if every else done)
    ]


def _standing(annotations: list[Object]) -> list[Object]:
    """Those that count, the latest last."""
    submitted = [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]
    best = [one for one in submitted if one.get("ground_truth")] or submitted
    return sorted(best, key=lambda one: str(one.get("updated_at") or one.get("created_at") or ""))


def _check_other_results(tasks: list[_Task]) -> None:
    others = [(task.record, one) for task in tasks for one in task.results() if not _is_span(one)]
    if not others:
        return
    kinds = f"{', '.join(sorted({str(one.get('type')) for _, one in others})):.80}"
    if not any(_is_span(one) for task in tasks for one in task.results()):
        raise others[0][0].error(f"the results are {kinds}, with no span of plain text; use Labels on a Text")
    others[0][0].warn(f"left out {counted(len(others), 'result')} other than spans ({kinds}), the first here")


def _is_disputed(task: _Task) -> bool:
    markings = {
        frozenset(repr([one.get(key) for key in ("start", "end", "label")]) for one in _entities(annotation))
        for annotation in task.annotations
    }
    return len(markings) > 1


def _entities(annotation: Object) -> list[Object]:
    """A region with several labels is a span of each, and one with none is unknown."""
    entities = []
    for value in (result["value"] for result in annotation["result"] if _is_span(result)):
        labels, others = value.get("labels"), {key: own for key, own in value.items() if key != "labels"}
        entities += [
            others | {"label": label}
            for label in ((labels or [UNKNOWN]) if isinstance(labels, list) else [labels])
        ]
    return entities
