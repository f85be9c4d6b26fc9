"""What the harnesses share. Each has `seeds(folder)` and `run(data, folder)`, and may have `mutate`."""

import warnings

import numpy as np

from crfdm.base.errors import CrfdmError
from crfdm.data.corpus import Corpus

HARNESSES = (
    "columns",
    "formats",
    "templates",
    "constraints",
    "models",
    "multilabel_models",
    "crfpp_models",
    "crfsuite_models",
)

CORPUS = Corpus.from_sentences(
    [[("Anna", "N"), ("saw", "V"), ("San", "N"), ("Remo", "N")], [("東京", "N")], [("3-D", "J"), (".", ".")]],
    [["B-PER", "O", "B-LOC", "I-LOC"], ["B-LOC"], ["O", "O"]],
)


def accepts(harness, data, folder):
    """Whether the input is used rather than refused. Any other outcome is a finding, and is raised."""
    with warnings.catch_warnings(action="ignore"):
        try:
            harness.run(data, folder)
        except CrfdmError as error:
            # Under NUMBA_BOUNDSCHECK a kernel's stray index could pass for a refusal.
            if isinstance(error.__cause__, IndexError) and str(error.__cause__) == "index is out of bounds":
                raise
            return False
    return True


def saved(data, folder, name="input"):
    (folder / name).write_bytes(data)
    return folder / name


def check_tagging(tagger):
    """A model that loads must give every token a label, and probabilities that sum to one."""
    assert list(map(len, tagger.tag(CORPUS, threads=1))) == [4, 1, 2]
    sums = [sum(token.values()) for sentence in tagger.marginals(CORPUS) for token in sentence]
    np.testing.assert_allclose(sums, 1, atol=1e-2)


def overwrite_a_number(data, random):
    """Put a telling value in one aligned 32-bit word, which leaves a binary file's layout as it is."""
    if len(data) < 4:
        return data
    place = 4 * random.randrange(len(data) // 4)
    old = int.from_bytes(data[place : place + 4], "little")
    new = random.choice(
        [0, 1, -1, old + 1, old - 1, 2**31, 2**31 - 1, 0x7F800000, 0x5F000000, random.randrange(99)]
    )
    return data[:place] + (new % 2**32).to_bytes(4, "little") + data[place + 4 :]
