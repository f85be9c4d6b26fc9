"""The docs' examples print what is shown, their links lead somewhere, and the reference is current."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import crfdm

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, *MANUAL]
BLOCK = re.compile(r"(?:<!-- (not run|output) -->\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)


class Example(NamedTuple):
    language: str
    code: str
    output: str | None = None


def examples(page):
    """A block marked as output is what the example before it prints."""
    found = []
    for mark, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark == "output":
            found[-1] = found[-1]._replace(output=text)
        elif language in ("sh", "python") and not mark:
            found.append(Example(language, text))
    return found


# The tutorial needs a real corpus, and serving a server, so each has a test of its own.
EXTRAS = {"notebooks.md": "pandas", "spacy.md": "spacy"}
RUNNABLE = [
    pytest.param(page, marks=getattr(pytest.mark, EXTRAS[page.name]) if page.name in EXTRAS else ())
    for page in PAGES
    if examples(page) and page.name not in ("tutorial.md", "serving.md")
]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, demo_folder, tmp_path, monkeypatch, request, capsys):
    if page.name in EXTRAS:
        pytest.importorskip(EXTRAS[page.name])
    shutil.copytree(demo_folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code, output in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        else:
            crfdm = request.getfixturevalue("real_crfdm" if page == README else "forked_crfdm")
            command = ["bash", "-e", "-c", f"{crfdm}\n{code}"]
            run = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert run.returncode == 0, f"{code}\n{run.stderr}"
            assert "error: " not in run.stderr, f"{code}\n{run.stderr}"
            printed = run.stdout
        assert output is None or printed == output, code


@pytest.mark.slow
def test_a_forked_command_has_the_streams_and_status_of_a_real_one(real_crfdm, forked_crfdm, tmp_path):
    script = (
        "printf 'Ana B-PER\\n' | crfdm convert - --format jsonl; crfdm eval missing; echo $?; crfdm eval -x"
    )
    real, forked = (
        subprocess.run(["bash", "-c", f"{crfdm}\n{script}"], cwd=tmp_path, capture_output=True, text=True)
        for crfdm in (real_crfdm, forked_crfdm)
    )
    assert "Ana" in real.stdout
    assert (forked.returncode, forked.stdout, forked.stderr) == (2, real.stdout, real.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_redirects_crfdm(page):
    """Windows PowerShell's > writes UTF-16, and it has no <."""
    assert re.findall(r"^.*\bcrfdm [^|`\n]* [<>]>? .*", page.read_text("utf-8"), re.M) == []


def without_blocks(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def sections(page):
    """The text under each heading, with its subsections, by the heading's anchor."""
    text = without_blocks(page)
    found = {}
    for heading in re.finditer(r"^(#+) (.*)", text, re.M):
        anchor = re.sub(r"[^\w\- ]", "", heading[2].lower()).replace(" ", "-")
        body = re.split(rf"^#{{1,{len(heading[1])}}} ", text[heading.end() :], maxsplit=1, flags=re.M)[0]
        found.setdefault(anchor, body)
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        if not linked.exists() or (anchor and anchor not in sections(linked)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_pages_that_the_source_names_exist():
    files = [
        path
        for folder in ("crfdm", "benchmarks", "corpora_scripts", "feature_templates")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".toml", ".template")
    ]
    named = {name for path in files for name in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_the_code_that_a_maintainers_page_names_exists(name):
    """A path may leave out its first folders. In "`name` in `path`", that module must define the name."""
    folders = [Path(crfdm.__file__).parent, *(ROOT / folder for folder in ("tests", "benchmarks", "docs"))]
    modules = [path for folder in folders for path in folder.rglob("*.py")]
    named = re.findall(r"(?:`(\w+)`\sin\s)?`([\w/]+(?:\.py|/))`", without_blocks(ROOT / "docs" / name))
    assert named

    def exists(defined, path):
        texts = [module.read_text("utf-8") for module in modules if f"/{path}" in module.as_posix()]
        definition = rf"^(class | *def )?{defined}\b"
        return any(re.search(definition, text, re.M) for text in texts)

    assert [pair for pair in named if not exists(*pair)] == []


def test_the_readme_lists_every_page():
    listing = sections(README)["manual"]
    assert [page.name for page in MANUAL if f"({page.relative_to(ROOT).as_posix()})" not in listing] == []


def table_rows(text):
    """Yield each row of the tables in a text, as a dict from heading to cell."""
    for table in re.findall(r"(?:^\|.*\n)+", text, re.M):
        headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        yield from (dict(zip(headings, row, strict=True)) for row in rows)


# Each of the README's figures is a cell of the results: the row that starts so, under that heading.
CELLS = {
    "Time to train on CoNLL-2000": {
        "crfdm": (["crfdm", "its default"], "Seconds"),
        "CRFsuite": (["CRFsuite", "10 epochs of `pa`"], "Seconds"),
    },
    "Tokens a second, from a file of prose to JSON": {
        "crfdm": (["crfdm, two threads"], "Tokens a second"),
        "CRFsuite": (["CRFsuite"], "Tokens a second"),
        "spaCy": (["spaCy"], "Tokens a second"),
    },
    "Whole citations parsed rightly, in percent": {
        "crfdm": (["citations", "crfdm"], "Whole records right, %"),
        "CRFsuite": (["citations", "CRFsuite"], "Whole records right, %"),
    },
    "Mean F1 on ten kinds of work": {
        "crfdm": (["Mean"], "crfdm, raw text"),
        "CRFsuite": (["Mean"], "CRFsuite, atoms"),
    },
    "F1 on NCBI disease": {
        "crfdm": (["NCBI disease", "`ner`"], "crfdm"),
        "CRFsuite": (["NCBI disease", "`ner`"], "sklearn-crfsuite"),
    },
    "F1 on WNUT-17": {
        "crfdm": (["WNUT-17", "`ner`"], "crfdm"),
        "CRFsuite": (["WNUT-17", "`ner`"], "sklearn-crfsuite"),
    },
    "F1 on WNUT-17, with unlabelled text": {"crfdm": (["WNUT-17"], "`auto`")},
    "F1 on WNUT-17, with pretrained vectors": {"crfdm": (["WNUT-17"], "`--vectors`")},
    "F1 on WNUT-17, with a pretrained encoder": {"crfdm": (["WNUT-17"], "`--encoder`")},
}


def figures_at(section, start, heading):
    rows = (row for row in table_rows(section) if list(row.values())[: len(start)] == start)
    return [row[heading].partition(" ±")[0] for row in rows if heading in row]


def test_each_figure_of_the_readme_is_its_own_cell_of_the_results():
    results = sections(ROOT / "docs" / "results.md")
    rows = list(table_rows(sections(README)["figures"]))
    assert len(rows) == len(CELLS)
    for row in rows:
        measure, anchor = re.match(r"\[(.*)\]\(docs/results\.md#(.*?)\)", row.pop("Measure")).groups()
        claimed = {tool: [cell.removesuffix(" s")] for tool, cell in row.items() if cell}
        measured = {tool: figures_at(results[anchor], *cell) for tool, cell in CELLS[measure].items()}
        assert claimed == measured, measure


def test_the_reference_is_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `python docs/make_reference.py`"
