import json
import os
import re
import subprocess
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.corpus
def test_the_tutorial_runs_and_ends_with_a_better_tagger(shared, tmp_path, forked_crfdm):
    blocks = re.findall(r"(?<!<!-- not run -->\n)^```sh\n(.*?)^```", TUTORIAL.read_text("utf-8"), re.M | re.S)
    script = "\n".join([forked_crfdm, *blocks])
    data = shared("corpora/ncbi_disease").resolve().parents[1]
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"CRFDM_DATA": str(data)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    assert "the most frequent are" in done.stderr
    assert "<mark" in (tmp_path / "notes.html").read_text("utf-8")
    assert re.search(r"other's F1 of [\d.]+: \+.*unlikely to be chance", done.stdout)
    assert float(re.findall(r"^F1 ([\d.]+) ", done.stdout, re.M)[-1]) > 50
    last = json.loads((tmp_path / "entities.jsonl").read_text("utf-8").splitlines()[-1])
    assert "cystic fibrosis" in [entity["text"] for entity in last["entities"]]
