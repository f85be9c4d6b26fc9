"""Download and verify the public corpora, or take them from a local folder."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from corpora_scripts.catalogue import CATALOGUE, Collection, read_catalogue
from corpora_scripts.fetching import download, find_copy, store, verified_content
from crfdm.base.errors import CrfdmError
from crfdm.base.terminal import printable

EXAMPLES = """\
examples:
  python -m corpora_scripts --list
  python -m corpora_scripts data
  python -m corpora_scripts data conll2000 wnut17
  python -m corpora_scripts data rcv1 flat --from ~/Downloads
"""


def main(argv: Sequence[str] | None = None, catalogue: Path = CATALOGUE) -> int:
    collections = read_catalogue(catalogue)
    parser = argparse.ArgumentParser(
        prog="python -m corpora_scripts",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="DATA", help="where to put them; set CRFDM_DATA to it")
    add("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(collections)}")
    add("--from", dest="source", type=Path, metavar="FOLDER", help="copy from here, and download nothing")
    add("--list", action="store_true", help="show each corpus with its credit and terms")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.list:
        print("\n".join(_credit(name, collection) for name, collection in collections.items()))
        return 0
    if arguments.folder is None:
        parser.error("name the folder to put the corpora in")
    if unknown := [name for name in arguments.names if name not in collections]:
        parser.error(f"no corpus is called {unknown[0]}; choose from {', '.join(collections)}")
    if arguments.source is not None and not arguments.source.is_dir():
        parser.error(f"--from {arguments.source} is not a folder")

    copies = arguments.source and sorted(path for path in arguments.source.rglob("*") if path.is_file())
    failed = []
    for name in arguments.names or collections:
        _say(_credit(name, collections[name]))
        try:
            if not _fetch(collections[name], arguments.folder, copies) and arguments.names:
                raise CrfdmError(f"no file of {name} was found; name a folder that holds it with --from")
        except (CrfdmError, OSError) as error:
            _say(f"  error: {error}")
            failed.append(name)
    _say(f"failed: {', '.join(failed)}" if failed else f"done; set CRFDM_DATA={arguments.folder.resolve()}")
    return 1 if failed else 0


def _fetch(collection: Collection, folder: Path, copies: list[Path] | None) -> int:
    """Fill in the files that are absent or damaged, and return how many are now in place."""
    absent = []
    for file in collection.files:
        if verified_content(folder / file.path, file) is not None:
            continue
        if copies is not None:
            content = find_copy(copies, file)
        else:
            content = None if file.url is None else download(file.url, file)
        if content is None:
            absent.append(file)
        else:
            store(content, folder / file.path)
    present = len(collection.files) - len(absent)
    if present and (needed := [file.path for file in absent if file.url is not None]):
        raise CrfdmError(f"--from has no unchanged copy of {', '.join(needed)}")
    reason = "have no address, and need --from" if copies is None else "are not in the --from folder"
    _say(
        f"  {present} of {len(collection.files)} files verified" + (f"; the rest {reason}" if absent else "")
    )
    return present


def _credit(name: str, collection: Collection) -> str:
    return f"{name}: {collection.what}\n  Credit: {collection.credit}\n  Terms: {collection.terms}"


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
