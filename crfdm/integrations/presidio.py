"""A recogniser for Presidio's analyser, which then runs a crfdm model beside its own."""

from collections.abc import Mapping
from typing import Any

from presidio_analyzer import EntityRecognizer, RecognizerResult

import crfdm
from crfdm.base import StrPath

_PRESIDIO_NAMES = {
    "PER": "PERSON",
    "LOC": "LOCATION",
    "GPE": "LOCATION",
    "ORG": "ORGANIZATION",
    "DATE": "DATE_TIME",
    "TIME": "DATE_TIME",
    "EMAIL": "EMAIL_ADDRESS",
    "PHONE": "PHONE_NUMBER",
    "IP": "IP_ADDRESS",
    "CARD": "CREDIT_CARD",
    "IBAN": "IBAN_CODE",
}


class CrfdmRecognizer(EntityRecognizer):
    """Gives Presidio the entities of a tagger or a model file, each with its confidence as its score.

    Common types take Presidio's names, as PER becomes PERSON. `names` renames others, or the same otherwise.
    """

    def __init__(
        self,
        model: crfdm.Tagger | StrPath,
        *,
        supported_language: str = "en",
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.tagger = model if isinstance(model, crfdm.Tagger) else crfdm.load(model)
        if unknown := set(names or ()) - set(self.tagger.types):
            types = ", ".join(self.tagger.types)
            raise crfdm.CrfdmError(f"`names` has {min(unknown)!r:.40}, but the model's types are {types}")
        renamed = {**_PRESIDIO_NAMES, **(names or {})}
        self._names = {kind: renamed.get(kind, kind) for kind in self.tagger.types}
        super().__init__(sorted(set(self._names.values())), supported_language=supported_language)

    def load(self) -> None:
        """Presidio requires this. The model is open already, since its types had to be known."""

    def analyze(self, text: str, entities: list[str], nlp_artifacts: Any = None) -> list[RecognizerResult]:
        return [
            RecognizerResult(self._names[one.label], one.start, one.end, min(one.confidence, 1.0))
            for one in self.tagger.tag_text(text).entities
            if not entities or self._names[one.label] in entities
        ]
