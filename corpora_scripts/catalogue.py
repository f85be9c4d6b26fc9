"""The corpora, their credits and terms, and each file's address and checksum."""

import tomllib
from pathlib import Path
from typing import NamedTuple

CATALOGUE = Path(__file__).with_name("corpora.toml")


class File(NamedTuple):
    """`path` lies below the data folder. `size` and `sha256` describe the unpacked content."""

    path: str
    url: str | None
    size: int
    sha256: str


class Collection(NamedTuple):
    what: str
    credit: str
    terms: str
    files: list[File]


def read_catalogue(path: Path = CATALOGUE) -> dict[str, Collection]:
    return {
        name: Collection(
            entry["what"],
            entry["credit"],
            entry["terms"],
            [
                File(
                    f"{entry['folder']}/{file['name']}",
                    entry["site"] + file["at"] if "at" in file else None,
                    file["bytes"],
                    file["sha256"],
                )
                for file in entry["files"]
            ],
        )
        for name, entry in tomllib.loads(path.read_text("utf-8")).items()
    }
