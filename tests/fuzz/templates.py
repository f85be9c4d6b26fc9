"""Templates: parse, expand, and find again every attribute that was collected."""

import re

from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template_files import load_template
from tests.fuzz.common import CORPUS, saved

EVERY_MACRO = b"""\
# one of each
U0:%x[-1,0]/%x[1,1]
U1:%lower[0,0] %Prefix[0,0,2] %suffix[@-1,0,1]
U2:%shape[0,0,2]%class[+1,0]
U3:%regex[0,0,"(\\d)-"]%t[0,0,"^[A-Z]"]%M[0,0,"a*"]
U4:%lexicon[0,0,"places"]
U5:%x[0,*]
*6:%x[0,1]
B
"""


def seeds(folder):
    return [EVERY_MACRO, *(line + b"\r\n" for line in EVERY_MACRO.splitlines()[1:])]


def run(data, folder):
    if re.search(rb'(?i)lexicon\[.*".*[/\\]', data):
        return  # it could name a file outside the scratch folder
    saved(b"San Remo\nAnna\n", folder, "places")
    template = load_template(saved(data, folder)).for_columns(len(CORPUS.columns))
    featurizer, _ = TemplateFeaturizer.empty(template).grown(CORPUS, labels=4)
    featurizer.encode(CORPUS)
    assert featurizer.grown(CORPUS, labels=4)[0].unary.size == featurizer.unary.size
