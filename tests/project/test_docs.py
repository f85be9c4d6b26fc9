"""The docs' examples print what is shown, their links lead somewhere, and the reference is current."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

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


def test_the_readme_lists_every_page():
    listing = sections(README)["manual"]
    assert [page.name for page in MANUAL if f"({page.relative_to(ROOT).as_posix()})" not in listing] == []


def test_each_figure_of_the_readme_stands_in_the_results_that_it_links_to():
    results = sections(ROOT / "docs" / "results.md")
    rows = [line.split("|")[1:-1] for line in sections(README)["figures"].splitlines() if line[:1] == "|"][2:]
    assert rows
    for measure, *cells in rows:
        section = results[re.search(r"results\.md#([\w-]+)", measure)[1]]
        measured = re.findall(r"\d+(?:\.\d+)?", section)
        for cell in filter(str.strip, cells):
            assert cell.strip().removesuffix(" s") in measured, measure


def test_the_reference_is_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `python docs/make_reference.py`"
