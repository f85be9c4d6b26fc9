"""The teacher that puts a few sentences into each request, and keeps count of what comes of them."""

import json
import math
import multiprocessing
import threading
import time
from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from multiprocessing.pool import ThreadPool

from crfdm.base.errors import CrfdmError
from crfdm.base.progress import log
from crfdm.base.wording import counted
from crfdm.data.corpus import Corpus
from crfdm.data.labels.schemes import IOB2
from crfdm.tagger.training.asking.llm import prompt
from crfdm.tagger.training.asking.llm.alignment import (
    ABSENT,
    IN_DOUBT,
    PLACED,
    UNKNOWN_TYPE,
    Sentence,
    aligned,
)
from crfdm.tagger.training.asking.llm.client import REPLY_TOKENS, Address, Client, Reply
from crfdm.tagger.training.asking.llm.descriptions import read_descriptions
from crfdm.tagger.training.asking.teachers import Answer, Teacher
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.training_data import LabelledText

_AT_A_TIME = 4
_SECONDS_AFTER_INTERRUPTION = 3.0
# Sentences share the cost of the instructions, but a long reply is likelier to be cut off or go astray.
_REQUEST_SENTENCES = 8
_REQUEST_TOKENS = 240
# The run stops once most of the latest replies are useless.
_FEWEST_JUDGED, _MOST_JUDGED = 8, 24

_Labels = list[str] | None


class LanguageModel(Teacher):
    """A chat model that is told the types, and lists the strings of their entities."""

    scheme = IOB2
    default_budget = 20_000

    def __init__(self, model: str, address: Address, descriptions: Mapping[str, str]) -> None:
        if not isinstance(model, str) or not model.strip():
            raise CrfdmError("`llm` is the name by which the server knows the model")
        self._client = Client(address, model)
        self.types = frozenset(descriptions)
        self._model, self._address, self._descriptions = model, address, descriptions
        self._examples: list[prompt.Example] = []
        self._latest: deque[str | None] = deque(maxlen=_MOST_JUDGED)
        self._fates, self._failures = Counter[str](), Counter[str]()

    @classmethod
    def of(cls, options: TrainOptions, encoding: str | None) -> "LanguageModel":
        assert options.llm is not None and options.types is not None
        address = Address.named(options.llm_url)
        return cls(options.llm, address, read_descriptions(options.types, encoding or "utf-8"))

    def prepare(self, examples: LabelledText | None) -> None:
        if examples is not None and examples.scheme is None:
            raise CrfdmError(
                "a language model marks entities, but the training text gives each token a class"
            )
        self._examples = prompt.chosen_examples(examples, [*self._descriptions]) if examples else []

    def identity(self) -> str:
        """The examples are left out, so that training on corrected answers does not pay for all again."""
        return json.dumps([self._model, self._address.url, prompt.instructions(self._descriptions)])

    def announce(self, tokens: int, sample: Corpus, rounds: int = 1) -> None:
        """Each round may end in a request that is not full, but has all the instructions."""
        sentences, scale = _sentences(sample), tokens / max(sample.token_count, 1)
        requests = [[sentences[number] for number in batch] for batch in _batches(sentences)]
        full = scale * len(requests)
        count = rounds * math.ceil(full / rounds)
        size = scale * sum(map(self._characters, requests)) + (count - full) * self._characters([])
        log.info(
            "up to %s of the text will go to %s at %s%s",
            counted(tokens, "token"),
            self._model,
            self._address.origin,
            f", with {len(self._examples)} of your labelled sentences as examples" if self._examples else "",
        )
        log.info(
            "that is about %s and %s in all, and a reply may have up to %s of the model's tokens",
            counted(count, "request"),
            counted(int(float(f"{size:.2g}")), "character"),
            f"{REPLY_TOKENS:,}",
        )

    def answers(self, questions: Corpus) -> Generator[Answer, None, None]:
        """A run that must stop sends no more, but waits for the replies on their way, which are paid for."""
        sentences, stop, reading = _sentences(questions), threading.Event(), threading.Lock()
        causes: list[CrfdmError] = []

        def ask(batch: list[int]) -> list[Answer]:
            own, answers = [sentences[number] for number in batch], []
            try:
                schema = prompt.schema([*self._descriptions], len(own))
                if reply := self._client.reply(self._messages(own), schema, stop):
                    with reading:
                        answers = list(map(Answer, batch, self._labels(own, reply)))
                        self._check_usefulness()
            except CrfdmError as error:
                causes.append(error)
                stop.set()
            return answers

        # Unlike an executor's, this pool's threads do not keep an interrupted process waiting.
        with ThreadPool(_AT_A_TIME) as pool:
            replies = pool.imap_unordered(ask, _batches(sentences))
            try:
                yield from chain.from_iterable(replies)
            except KeyboardInterrupt:
                stop.set()
                deadline = time.monotonic() + _SECONDS_AFTER_INTERRUPTION
                with suppress(StopIteration, multiprocessing.TimeoutError):
                    while True:
                        yield from replies.next(max(deadline - time.monotonic(), 0))
                raise
            finally:
                stop.set()
        if causes:
            raise causes[0]

    def report(self) -> None:
        self._client.close()
        used, fates = self._client.used, self._fates
        tokens = f"counted {used['read']:,} tokens of prompts and {used['written']:,} of replies"
        sent = counted(used["requests"], "request")
        log.info("sent %s; the server %s", sent, tokens if used["read"] else "gave no count of tokens")
        log.info(
            "the model's entities: %s placed, %s left unknown, %s not in the text",
            *(
                f"{count:,}"
                for count in (fates[PLACED], fates[IN_DOUBT] + fates[UNKNOWN_TYPE], fates[ABSENT])
            ),
        )
        for fault, count in self._failures.most_common(5):
            log.info("%s got no answer: %s", counted(count, "sentence"), fault)

    def _messages(self, sentences: Sequence[Sentence]) -> list[dict[str, str]]:
        return prompt.messages(self._descriptions, self._examples, [one.text for one in sentences])

    def _characters(self, sentences: Sequence[Sentence]) -> int:
        return sum(len(turn["content"]) for turn in self._messages(sentences))

    def _labels(self, sentences: Sequence[Sentence], reply: Reply) -> list[_Labels]:
        """Read a reply. Only a well-formed empty list, in a reply that fits its texts, means no entities."""
        types = {kind.casefold(): kind for kind in self.types}
        lists = prompt.mentions_in(reply.content, len(sentences))
        results = [
            (None, Counter[str]()) if mentions is None else aligned(sentence, mentions, types)
            for sentence, mentions in zip(sentences, lists, strict=True)
        ]
        labels, fates = [own for own, _ in results], sum((own for _, own in results), Counter[str]())
        self._fates[ABSENT] += fates[ABSENT]
        if 2 * fates[ABSENT] > fates.total():
            fault, labels = "most entities of the reply were not in the text", [None] * len(labels)
        elif 2 * fates[UNKNOWN_TYPE] > fates.total():
            fault, labels = (
                "most entities of the reply had types that were not asked for",
                [None] * len(labels),
            )
        else:
            fault = reply.fault or "the reply was not the JSON that was asked for"
            self._fates.update({fate: count for fate, count in fates.items() if fate != ABSENT})
        self._failures += Counter({fault: labels.count(None)})
        self._latest.append(fault if 2 * labels.count(None) > len(labels) else None)
        return labels

    def _check_usefulness(self) -> None:
        faults = Counter(filter(None, self._latest))
        if len(self._latest) < _FEWEST_JUDGED or 2 * faults.total() <= len(self._latest):
            return
        raise CrfdmError(
            f"{faults.total()} of the last {len(self._latest)} replies were useless, mostly because "
            f"{faults.most_common(1)[0][0]}; check the server, or give `llm` another model"
        )


def _sentences(questions: Corpus) -> list[Sentence]:
    documents = questions.required_documents()
    places = list(zip(*(side.tolist() for side in documents.places()), strict=True))
    bounds = pairwise(questions.offsets.tolist())
    return [Sentence(one.text or "", places[a:b]) for one, (a, b) in zip(documents, bounds, strict=True)]


def _batches(sentences: Sequence[Sentence]) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for number, sentence in enumerate(sentences):
        if not batches or len(batches[-1]) == _REQUEST_SENTENCES or len(sentence.places) > room:
            batches.append([])
            room = _REQUEST_TOKENS
        batches[-1].append(number)
        room -= len(sentence.places)
    return batches
