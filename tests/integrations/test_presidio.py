import pytest

import crfdm

presidio = pytest.importorskip("presidio_analyzer")
pytestmark = pytest.mark.presidio

TEXT = "Lena Menon moved to Austin. Write to a@example.org."


def analyzer_of(model, language="en", **options):
    """It has no other recogniser, and no spaCy model, so that nothing is downloaded."""
    from presidio_analyzer.nlp_engine import NoOpNlpEngine

    from crfdm.integrations.presidio import CrfdmRecognizer

    registry = presidio.RecognizerRegistry(supported_languages=[language])
    registry.add_recognizer(CrfdmRecognizer(model, supported_language=language, **options))
    engine = NoOpNlpEngine([{"lang_code": language, "model_name": "none"}])
    return presidio.AnalyzerEngine(registry, engine, supported_languages=[language])


def named(results):
    return [
        (TEXT[one.start : one.end], one.entity_type) for one in sorted(results, key=lambda one: one.start)
    ]


def test_presidio_gets_the_entities_with_its_own_names_and_their_confidence(tagger):
    tagger = tagger.forcing("builtin")
    results = analyzer_of(tagger).analyze(TEXT, "en")
    assert named(results) == [
        ("Lena Menon", "PERSON"),
        ("Austin", "LOCATION"),
        ("a@example.org", "EMAIL_ADDRESS"),
    ]
    scores = {one.start: one.confidence for one in tagger.tag_text(TEXT).entities}
    assert {one.start: one.score for one in results} == pytest.approx(scores)


def test_a_file_another_language_and_chosen_types(ner_model):
    analyzer = analyzer_of(ner_model, "es", names={"LOC": "CITY"})
    assert named(analyzer.analyze(TEXT, "es", entities=["CITY"])) == [("Austin", "CITY")]
    assert analyzer.analyze("", "es") == []


def test_a_name_for_no_type_is_refused(tagger):
    with pytest.raises(crfdm.CrfdmError, match="'PERS', but the model's types are LOC, ORG, PER"):
        analyzer_of(tagger, names={"PERS": "PERSON"})
