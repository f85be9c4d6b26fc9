"""The first release, unpacked from this clone's history, so that it can be timed in the same run."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "7b1a241"


def release_python(folder: Path) -> list[object]:
    """Unpack it into a folder, and give the command of a Python that imports it and nothing else of ours."""
    command = ["git", "-C", Path(__file__).parents[1], "archive", RELEASE, "crfdm", "feature_templates"]
    run = subprocess.run(command, capture_output=True, check=False)
    if run.returncode:
        raise SystemExit(f"this table needs a clone whose history has {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(run.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P"]
