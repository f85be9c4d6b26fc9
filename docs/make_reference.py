"""Write reference/python.md from the docstrings, and reference/commands.md from the parsers.

    python docs/make_reference.py

Only what crfdm itself declares is printed. Type annotations, inherited methods and argparse's layout
differ between versions of Python and of the dependencies, so they are left out.
"""

import argparse
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import crfdm
from crfdm.cli.main import COMMANDS, command_parser

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Made by `python docs/make_reference.py`. Edit the {}, and run it again. -->"
TOPICS = {
    "Reading and writing text": "read read_text write Corpus",
    "Training and tagging": "train load Tagger TaggedText TaggedTexts Entity Drift",
    "Records": "ParsedRecord ParsedRecords",
    "Redacting with no model, and files": "redact redact_file",
    "Improving a tagger": "Overview Explanation tune Tuning Trial select",
    "Scoring": "score Scores audit Finding",
    "Rules": "read_constraints Share Together LabelsPerRow Exclusion Implication",
    "Multi-label and flat data": "MultiLabelCRF TransductiveClassifier TransductiveRegressor",
    "In place of sklearn-crfsuite and python-crfsuite": "CRF metrics scorers utils pycrfsuite",
    "Errors and warnings": "CrfdmError CrfdmWarning TrainingInterrupted",
}
# crfdm makes these for its users, so their constructors are not shown.
RESULTS = {
    "Corpus",
    "Tagger",
    "TaggedText",
    "Entity",
    "Scores",
    "Finding",
    "Drift",
    "TaggedTexts",
    "ParsedRecord",
    "ParsedRecords",
    "Overview",
    "Explanation",
    "Tuning",
    "Trial",
}
# Other modules call these, but users have no need to.
PLUMBING = {"Corpus.place", "Corpus.required_documents", "Corpus.required_labels", "Corpus.with_layers"}


def table(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *(f"| {' | '.join(row)} |" for row in cells)])


def paragraphs(docstring: str) -> Iterator[str]:
    """A docstring as Markdown. `Args:` and `Attributes:` become tables, and lines of columns stay aligned."""
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if heading := {"Args:": "Argument", "Attributes:": "Attribute"}.get(title):
            entries = (entry.split(": ", 1) for entry in re.split(r"\n(?=\S)", textwrap.dedent(body)))
            yield table(heading, ((re.sub(r"(\w+)", r"`\1`", names), text) for names, text in entries))
        else:
            yield fenced(paragraph) if "   " in paragraph else paragraph


def fenced(text: str) -> str:
    return f"```text\n{text}\n```"


def signature(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return fenced(textwrap.fill(f"{name}{inspect.Signature(bare)}", 100, subsequent_indent="    "))


def members(owner: Any) -> Iterator[tuple[str, Any]]:
    """The public functions of a module, or the methods and properties that crfdm gives a class."""
    if inspect.ismodule(owner):
        names = owner.__all__
    else:
        names = [name for base in owner.__mro__ if is_ours(base) for name in vars(base)]
    for name in dict.fromkeys(name for name in names if not name.startswith("_")):
        member = getattr(owner, name)
        is_own = isinstance(member, property) or (inspect.isroutine(member) and is_ours(member))
        if is_own and f"{owner.__name__}.{name}" not in PLUMBING:
            yield name, member


def is_ours(thing: Any) -> bool:
    return getattr(thing, "__module__", "").startswith("crfdm.")


def shows_signature(name: str, thing: Any) -> bool:
    is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
    return callable(thing) and not is_error and name not in RESULTS


def described(name: str, thing: Any, level: int = 3) -> Iterator[str]:
    if not thing.__doc__:
        raise ValueError(f"{name} is public, so it needs a docstring")
    yield f"{'#' * level} `{name}`"
    if shows_signature(name, thing):
        yield signature(name, thing)
    yield from paragraphs(thing.__doc__)
    if inspect.isclass(thing) or inspect.ismodule(thing):
        for member_name, member in members(thing):
            yield from described(f"{name}.{member_name}", member, level + 1)


def python_page() -> Iterator[str]:
    topics = {topic: names.split() for topic, names in TOPICS.items()}
    if missing := set(crfdm.__all__).difference(*topics.values()):
        raise ValueError(f"add {', '.join(sorted(missing))} to TOPICS")
    yield from ("# Python reference", NOTICE.format("docstrings"))
    yield "These are the names that `import crfdm` gives. Its other modules may change in any release."
    yield "\n".join(
        f"- {topic}: " + ", ".join(f"[`{name}`](#{name.lower()})" for name in names)
        for topic, names in topics.items()
    )
    for topic, names in topics.items():
        yield f"## {topic}"
        for name in names:
            yield from described(name, getattr(crfdm, name))


def sentence(text: str) -> str:
    """Help as a sentence, with its flags set as code. One that starts with a value keeps its case."""
    text = text.replace("%%", "%")
    if not re.match(r"\w+(:| matches)", text):
        text = text[0].upper() + text[1:]
    return re.sub(r"(?<![\w`-])--?[a-zA-Z][\w-]*", r"`\g<0>`", text.removesuffix(".") + ".")


def flag_row(action: argparse.Action) -> tuple[str, str]:
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    if not action.option_strings:
        spelt = {None: "{}", "?": "[{}]", "*": "[{} ...]", "+": "{} ..."}[action.nargs].format(value)
    else:
        spelt = ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    text = "print the version" if isinstance(action, argparse._VersionAction) else action.help
    if not text:
        raise ValueError(f"{spelt} needs help")
    is_required = action.required and action.option_strings
    return f"`{spelt}`", sentence(text) + (" It is required." if is_required else "")


def command(parser: argparse.ArgumentParser, name: str, level: int = 2) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    summary, *details = paragraphs(parser.description)
    yield from (sentence(summary), *details)
    if parser.epilog:
        yield fenced(textwrap.dedent(parser.epilog.partition("\n")[2]).strip())
    positional, optional, *groups = parser._action_groups
    plain = [*positional._group_actions, *optional._group_actions]
    own = [each for each in plain if not isinstance(each, argparse._HelpAction | argparse._SubParsersAction)]
    if own:
        yield table("Argument", map(flag_row, own))
    for group in groups:
        title = f"**{sentence(group.title)}**"
        yield f"{title} {group.description}" if group.description else title
        yield table("Flag", map(flag_row, group._group_actions))
    for action in plain:
        if isinstance(action, argparse._SubParsersAction):
            for word, subparser in action.choices.items():
                yield from command(subparser, f"{name} {word}", level + 1)


def commands_page() -> Iterator[str]:
    yield from ("# Command reference", NOTICE.format("help strings"))
    yield "`crfdm COMMAND --help` prints the same facts, and `crfdm --version` prints the version."
    yield table(
        "Command", ((f"[`{name}`](#crfdm-{name})", sentence(text)) for name, text in COMMANDS.items())
    )
    for name in COMMANDS:
        yield from command(command_parser(name), f"crfdm {name}")


def pages() -> dict[Path, str]:
    blocks = {"python.md": python_page(), "commands.md": commands_page()}
    return {FOLDER / name: "\n\n".join(page) + "\n" for name, page in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
