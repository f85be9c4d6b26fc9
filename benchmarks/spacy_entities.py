"""What a user of spaCy would write to find entities in prose.

python -m benchmarks.spacy_entities FILE PIPELINE
"""

import json
import sys
from pathlib import Path

import spacy


def tag(path: str, pipeline: str) -> None:
    """Write a line of JSON for each line of text."""
    with Path(path).open(encoding="utf-8") as lines:
        for doc in spacy.load(pipeline).pipe((line[:-1] for line in lines), batch_size=64):
            entities = [
                {"start": one.start_char, "end": one.end_char, "text": one.text, "label": one.label_}
                for one in doc.ents
            ]
            print(json.dumps({"text": doc.text, "entities": entities}, ensure_ascii=False))


if __name__ == "__main__":
    tag(*sys.argv[1:])
