"""The docs' examples run, and their links lead somewhere."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (language, code) for skipped, language, code in blocks if language in ("sh", "python") and not skipped
    ]


# The tutorial needs a real corpus, and has a test of its own.
RUNNABLE = [page for page in PAGES if examples(page) and page.name != "tutorial.md"]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_examples_run(page, demo_folder, tmp_path, monkeypatch, request):
    shutil.copytree(demo_folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        crfdm = request.getfixturevalue("real_crfdm" if page.name == "README.md" else "forked_crfdm")
        script = f"{crfdm}\n{code}"
        run = subprocess.run(
            ["bash", "-e", "-c", script], capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert run.returncode == 0, f"{code}\n{run.stderr}"
        assert "error: " not in run.stderr, f"{code}\n{run.stderr}"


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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
