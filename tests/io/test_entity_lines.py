"""The compiled writer of JSON lines, held to the standard library's."""

import json
import re

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from crfdm.io.entity_lines import EntityArrays, entity_lines

TYPES = ["PER", 'a"\\\n人']
CHANCES = st.one_of(st.integers(0, 10**6), st.integers(0, 1200)).map(lambda steps: steps / 10**6)
TEXT = st.text(
    st.characters(exclude_categories=()) | st.sampled_from('"\\\b\f\n\r\t\0\x7f\x9f\xa0\u2028\u2066')
)
ENTITY = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(0, 1), CHANCES)


def written(value):
    unsafe = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return (
        re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False)) + "\n"
    )


@given(st.lists(st.tuples(TEXT, st.lists(ENTITY, max_size=3)), max_size=3))
@example([("\0" * 20, [(0, 20, 1, chance) for chance in (0.0, 1.0, 1e-6, 1e-5, 1.2e-5, 1e-4)])])
def test_lines_are_those_of_the_json_module(documents):
    texts = [text for text, _ in documents]
    found = [
        [(*sorted(min(end, len(text)) for end in one[:2]), *one[2:]) for one in own]
        for text, own in documents
    ]
    rows = np.array([one for own in found for one in own]).reshape(-1, 4)
    arrays = EntityArrays(
        np.cumsum([0, *map(len, found)]), *rows.T[:3].astype(np.int64, "C"), rows[:, 3].copy()
    )
    objects = [
        {
            "text": text,
            "entities": [
                {"start": a, "end": b, "text": text[a:b], "label": TYPES[kind], "confidence": chance}
                for a, b, kind, chance in own
            ],
        }
        for text, own in zip(texts, found, strict=True)
    ]
    assert entity_lines(texts, arrays, TYPES, whole=True).decode() == "".join(map(written, objects))
    lists = "".join(written(one["entities"]) for one in objects)
    assert entity_lines(texts, arrays, TYPES, whole=False).decode() == lists
