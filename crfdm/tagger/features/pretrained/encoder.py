"""A frozen transformer: sentences in, a vector a word out."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from crfdm.base.arrays import Indices, offsets_of
from crfdm.base.deadline import in_time
from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.progress import log, progress_bar
from crfdm.data.corpus import Column
from crfdm.tagger.features.pretrained import hub
from crfdm.tagger.features.pretrained.pieces import Subwords, import_tokenizers
from crfdm.tagger.features.pretrained.vector_cache import VectorCache
from crfdm.tagger.features.pretrained.windows import Window, batches_by_length, cut_windows, longest_word

Halves = NDArray[np.float16]

_MOST_POSITIONS = 512
_CPU_BATCH_PIECES = 1024
_ACCELERATOR_BATCH_PIECES = 8192
_SAFE_LOADING = {"trust_remote_code": False, "local_files_only": True}


class _Stretch(NamedTuple):
    """What the encoder reads at once, and every window of the corpus that reads the same."""

    key: bytes
    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]  # pieces a word
    windows: list[Window]


class Reading(NamedTuple):
    """What an encoder needs to give the vectors that the whole model gives for a whole sentence."""

    omits_space: bool = False  # see `Subwords`
    runs_next_layer: bool = False  # for a model that treats its last layer apart, as by a final norm


PLAIN_READING = Reading()


class Encoder:
    """The hidden states of one layer, averaged over each word's subwords.

    Layer 0 is the input embeddings. The default is two thirds of the way up, as the top layers serve the
    pretraining task more than ours. Layers that are not needed are not kept. With no `reading`, the encoder
    finds the one that suits its model.
    """

    _AUTO_CLASS, _KEYWORD = "AutoModel", "encoder"

    def __init__(
        self, origin: hub.Origin, layer: int | None, device: str | None, reading: Reading | None = None
    ) -> None:
        self._torch = import_extra("torch", "encoder")
        transformers = import_extra("transformers", "encoder")
        import_tokenizers()
        self._device = self._usable_device(device or "cpu")
        folder, origin = hub.locate(origin, "encoder", self._KEYWORD)
        with hub.refusing_unreadable(origin.name, transformers), _silenced(transformers):
            config = transformers.AutoConfig.from_pretrained(folder, **_SAFE_LOADING)
            if config.is_encoder_decoder:
                raise CrfdmError("this model has a decoder too; choose an encoder such as BERT", origin.name)
            depth = config.num_hidden_layers
            self.layer = self._layer_of(config, layer, origin.name)
            omits_space = None if reading is None else reading.omits_space
            self._load_tokenizer(transformers, folder, config, origin.name, omits_space)
            load = partial(self._load_model, transformers, folder, config, origin.name)
            if reading is None:
                reading = Reading(self._subwords.omits_space, self._load_fewest_layers(load, depth))
            else:
                load(max(1, self.layer + reading.runs_next_layer))
            self.reading = reading
            self.origin = origin.confirmed(self._fingerprint(folder), "`encoder`")
            self.width = self._sample_states().shape[-1]

    def _layer_of(self, config: Any, layer: int | None, name: str) -> int:
        depth: int = config.num_hidden_layers
        if layer is not None and layer > depth:
            raise CrfdmError(f"it has no layer {layer}; give `layer` a number from 0 to {depth}", name)
        return round(2 * depth / 3) if layer is None else layer

    def _sample_states(self) -> Any:
        # Two pieces, as one may be the padding, whose zeros no norm changes.
        return self._forward([np.array([self._unknown, self._subwords.size // 2], np.int32)])

    def _load_fewest_layers(self, load: Callable[[int], None], depth: int) -> bool:
        """Load the layers up to ours, and the next if stopping at ours changes its states. Say if it does."""
        if self.layer in (0, depth):
            load(max(1, self.layer))
            return False
        load(self.layer + 1)
        expected = self._sample_states()
        load(self.layer)
        if self._torch.allclose(self._sample_states(), expected, atol=1e-6):
            return False
        load(self.layer + 1)
        return True

    def _usable_device(self, name: str) -> Any:
        try:
            self._torch.zeros(1, device=name).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise CrfdmError(
                f"PyTorch cannot use the device {name!r} ({hub.first_line(error)}); try `device='cpu'`"
            ) from error
        return self._torch.device(name)

    def _load_model(self, transformers: Any, folder: Path, config: Any, name: str, layers: int) -> None:
        self._model: Any = None  # so that two are never in memory at once
        model, report = getattr(transformers, self._AUTO_CLASS).from_pretrained(
            folder,
            config=_cut_to(config, layers),
            dtype=self._torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **_SAFE_LOADING,
        )
        # transformers fills what is missing with random numbers. Only the pooler goes unused.
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise CrfdmError(f"its weights lack {missing[0]}; fetch it again or choose another", name)
        self._model = model.eval().to(self._device)

    def _load_tokenizer(
        self, transformers: Any, folder: Path, config: Any, name: str, omits_space: bool | None
    ) -> None:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFE_LOADING)
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise CrfdmError(
                f"crfdm cannot use its tokenizer, {type(tokenizer).__name__}, which is written in Python; "
                "choose a model that has a tokenizer.json",
                name,
            )
        subwords = Subwords(tokenizer.backend_tokenizer.to_str(), omits_space, name)
        self._subwords = subwords.without_spare_tokens(config.vocab_size)
        # With no vocabulary file, transformers makes a tokenizer of the special tokens alone.
        if not len(tokenizer.all_special_ids) < self._subwords.size <= config.vocab_size:
            raise CrfdmError("its tokenizer is missing or is another model's; fetch it again", name)
        self._before, self._after = self._subwords.frame()
        self._unknown, self._padding = (
            number if number and number < config.vocab_size else 0
            for number in (tokenizer.unk_token_id, tokenizer.pad_token_id)
        )
        # RoBERTa's family keeps two positions for itself.
        positions = getattr(config, "max_position_embeddings", 0) - 2
        longest = min(tokenizer.model_max_length, _MOST_POSITIONS, positions if positions > 0 else 2**31)
        self._capacity = longest - len(self._before) - len(self._after)

    def _fingerprint(self, folder: Path) -> str:
        """Of the whole encoder but no task's head, which saving a copy may add or drop."""
        parts = {name for name, _ in self._model.named_children()} - {"pooler"}
        prefix = f"{self._model.base_model_prefix}."
        floats = (name for name, dtype in hub.tensor_types(folder).items() if dtype in hub.FLOATS)
        names = [name for name in floats if name.removeprefix(prefix).split(".")[0] in parts]
        return hub.fingerprint_of(self._subwords.vocabulary(), hub.read_tensors(folder, names))

    def encode(
        self, words: Column, runs: Indices, cache: VectorCache | None = None
    ) -> Iterator[tuple[slice, Halves]]:
        """Slices of the tokens with their vectors, in no order, covering each token once.

        The tokens from one of `runs` to the next are read together, as far as they fit.
        Vectors are always rounded to the cache's precision, so a warm cache changes no answer.
        """
        pending = []
        for stretch in self._stretches(words, runs):
            if cache is not None and (content := cache.get(stretch.key)) is not None:
                yield from _kept_runs(stretch, np.frombuffer(content, "<f2").reshape(-1, self.width))
            else:
                pending.append(stretch)
        size = _CPU_BATCH_PIECES if self._device.type == "cpu" else _ACCELERATOR_BATCH_PIECES
        frame = len(self._before) + len(self._after)
        tokens = sum(len(stretch.lengths) for stretch in pending)
        if cache is not None and pending:
            log.info("encoding %s tokens that are not in the vector cache", f"{tokens:,}")
        batches = list(batches_by_length([len(stretch.ids) + frame for stretch in pending], size))
        with progress_bar("encoding", tokens, "tokens") as advance:
            for indices in in_time(batches, len(batches)):
                batch = [pending[index] for index in indices]
                encoded = list(zip(batch, self._word_vectors(batch), strict=True))
                if cache is not None:
                    cache.put({stretch.key: vectors.tobytes() for stretch, vectors in encoded})
                for stretch, vectors in encoded:
                    yield from _kept_runs(stretch, vectors)
                    advance(len(vectors))

    def _stretches(self, words: Column, runs: Indices) -> list[_Stretch]:
        pieces = self._subwords.split(words.values)
        # A word that the tokenizer erases, such as a zero-width space, reads as the unknown piece.
        counts = np.diff(pieces.offsets)
        starts = np.where(counts > 0, pieces.offsets[:-1], len(pieces.ids))[words.ids]
        lengths = counts.clip(1, longest_word(self._capacity))[words.ids]
        bounds = offsets_of(lengths)
        places = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)
        ids = np.append(pieces.ids, np.int32(self._unknown))[places]
        setting = repr((self.origin.fingerprint, self.layer, self._before, self._after)).encode()
        if self.reading.runs_next_layer:  # Whether a space is omitted shows in the ids.
            setting += b"runs_next_layer"
        stretches: dict[bytes, _Stretch] = {}
        for window in cut_windows(runs, bounds, self._capacity):
            read = ids[bounds[window.first] : bounds[window.last]], lengths[window.first : window.last]
            key = xxhash.xxh3_128_digest(setting + read[0].tobytes()) + xxhash.xxh3_64_digest(read[1].data)
            stretches.setdefault(key, _Stretch(key, *read, [])).windows.append(window)
        return list(stretches.values())

    def _word_vectors(self, batch: list[_Stretch]) -> Iterator[Halves]:
        try:
            states = self._forward([stretch.ids for stretch in batch])
        except self._torch.OutOfMemoryError as error:
            raise CrfdmError(f"the device {self._device} ran out of memory; try `device='cpu'`") from error
        largest = np.finfo(np.float16).max
        for stretch, rows in zip(batch, states, strict=True):
            means = self._torch.from_numpy(self._pooling(stretch.lengths)) @ rows[: len(stretch.ids)]
            if not means.isfinite().all():
                raise CrfdmError("this encoder gives numbers that are not finite", self.origin.name)
            yield means.numpy().clip(-largest, largest).astype("<f2")

    def _pooling(self, lengths: NDArray[np.int64]) -> NDArray[np.float32]:
        """(words, pieces): what each piece counts for in its word's vector."""
        return np.repeat(np.diag(1 / lengths.astype(np.float32)), lengths, axis=1)

    def _states(self, **inputs: Any) -> Any:
        return self._model(**inputs, output_hidden_states=True).hidden_states[self.layer]

    def _forward(self, sequences: list[NDArray[np.int32]]) -> Any:
        """A tensor of (sequences, pieces, width), starting at each sequence's first piece."""
        framed = [[*self._before, *ids.tolist(), *self._after] for ids in sequences]
        longest = max(map(len, framed))
        padded = [ids + [self._padding] * (longest - len(ids)) for ids in framed]
        mask = [[1] * len(ids) + [0] * (longest - len(ids)) for ids in framed]
        with self._torch.inference_mode():
            states = self._states(
                input_ids=self._torch.tensor(padded, device=self._device),
                attention_mask=self._torch.tensor(mask, device=self._device),
            )
            return states[:, len(self._before) :].cpu()


def _cut_to(config: Any, layers: int) -> Any:
    config = copy.deepcopy(config)
    config.num_hidden_layers = layers
    # Longformer insists on exactly one window for each layer.
    if isinstance(getattr(config, "attention_window", None), list):
        config.attention_window = config.attention_window[:layers]
    return config


def _kept_runs(stretch: _Stretch, vectors: Halves) -> Iterator[tuple[slice, Halves]]:
    for first, start, end, _ in stretch.windows:
        yield slice(start, end), vectors[start - first : end - first]


@contextmanager
def _silenced(transformers: Any) -> Iterator[None]:
    """Leaving layers out is meant, so transformers' report of unused weights would only alarm."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
