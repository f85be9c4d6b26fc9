"""Our chain models: load and tag."""

import contextlib

import crfdm
from crfdm.base.container import read_container
from tests.fuzz import containers
from tests.fuzz.common import CORPUS, check_tagging, saved
from tests.fuzz.templates import EVERY_MACRO

mutate = containers.mutate


def seeds(folder):
    saved(b"San Remo\n", folder, "places")
    taggers = (
        crfdm.train(CORPUS, template=saved(template, folder), inner=inner, epochs=1, threads=1)
        for template, inner in [(EVERY_MACRO, "bioes"), (b"U:%x[0,0]\nB\n", "none")]
    )
    return [containers.as_input(tagger, folder) for tagger in taggers]


def run(data, folder):
    path = containers.as_file(data, folder)
    if read_container(path).metadata.get("embedder"):
        return  # it could name a folder or a download
    tagger = crfdm.load(path)
    check_tagging(tagger)
    crfdm.read(saved(b"Anna N\n", folder, "rows"), like=tagger.layout, labeled=False)
    with contextlib.suppress(crfdm.CrfdmError):  # text has no second column
        tagger.tag_text("Dr. Anna's 3-D (東京).")
