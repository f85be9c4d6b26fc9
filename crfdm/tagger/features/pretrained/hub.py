"""Finding a pretrained model's files, in a folder or on the hub, and telling its weights from others."""

import fnmatch
import json
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from crfdm.base.atomic import atomic_write
from crfdm.base.errors import CrfdmError, StrPath, import_extra

# Pickled weights and Python files are never fetched: loading either would run the repository's code.
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
_FETCHED = (
    *("model.safetensors.index.json", "config.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("added_tokens.json", "merges.txt", *_VOCABULARIES, *_WEIGHTS),
)
# sentence-transformers may keep its first module in a folder such as 0_StaticEmbedding.
_PLACES = ("", "0_*/")
_SHARD = re.compile(r"model-[0-9]{5}-of-([0-9]{5})\.safetensors")
_LISTING_SECONDS = 10
FLOATS = ("BF16", "F16", "F32", "F64")
_NO_WEIGHTS = (
    "it has no model.safetensors, and other weight formats can run code when they are loaded; "
    "choose a model that has one"
)


class Origin(NamedTuple):
    """Where weights came from: an absolute path, or a name and a commit on the hub."""

    name: str
    revision: str | None = None
    fingerprint: str | None = None

    @classmethod
    def restore(cls, record: Any) -> "Origin":
        name, revision, fingerprint = record
        if not all(isinstance(field, str) for field in (name, revision or "", fingerprint)):
            raise ValueError("the origin of its pretrained weights is malformed")
        return cls(name, revision, fingerprint)

    def elsewhere(self, name: str | None) -> "Origin":
        """The same weights, looked for under another name."""
        return self if name in (None, self.name) else Origin(str(name), None, self.fingerprint)

    def confirmed(self, fingerprint: str, flag: str) -> "Origin":
        """This origin with the fingerprint of what was found there, unless another was expected."""
        if self.fingerprint not in (None, fingerprint):
            raise CrfdmError(
                f"the model was trained with other weights than these; name a copy of those with {flag}",
                self.name,
            )
        return self._replace(fingerprint=fingerprint)


def locate(origin: Origin, extra: str, flag: str | None = None) -> tuple[Path, Origin]:
    """The folder of a model, downloaded if need be, and its origin in the form that finds it again."""
    path, flag = Path(origin.name).expanduser(), flag or extra
    if path.is_dir():
        folder, origin = path, origin._replace(name=str(path.resolve()))
    elif path.exists():
        raise CrfdmError(f"this is a file; --{flag} takes the model's folder", path)
    elif path.is_absolute() or origin.name.startswith("."):
        raise CrfdmError(f"no such file or folder; say where it is with --{flag}", path)
    else:
        folder = _download(origin, extra, flag)
        origin = origin._replace(revision=folder.name)
    names = _names_in(folder)
    if not names:
        raise CrfdmError(_NO_WEIGHTS, origin.name)
    if shard := _missing_shard(names):
        raise CrfdmError(f"it lacks {shard}, a part of its weights; fetch it again", origin.name)
    return (folder / names[-1]).parent, origin


def _needed(listed: Sequence[str]) -> list[str]:
    """The files of a repository that make up its model, with the weights last. Without weights, none."""
    for place in _PLACES:
        level = sorted(name for name in listed if name.count("/") == place.count("/"))
        names = [name for pattern in _FETCHED for name in fnmatch.filter(level, place + pattern)]
        if names and names[-1].endswith(".safetensors"):
            return names
    return []


def _names_in(folder: Path) -> list[str]:
    files = (file for place in _PLACES for file in folder.glob(place + "*") if file.is_file())
    return _needed([file.relative_to(folder).as_posix() for file in files])


def _missing_shard(names: list[str]) -> str | None:
    files = {PurePosixPath(name).name for name in names}
    last = _SHARD.fullmatch(PurePosixPath(names[-1]).name)
    shards = (f"model-{k + 1:05}-of-{last[1]}.safetensors" for k in range(int(last[1]))) if last else ()
    return next((shard for shard in shards if shard not in files), None)


def _download(origin: Origin, extra: str, flag: str) -> Path:
    """The folder of the commit in the hub's cache, which other programs may have filled only in part."""
    hub, errors, utils = (import_extra(f"huggingface_hub{part}", extra) for part in ("", ".errors", ".utils"))
    try:
        with _bars_only_on_a_terminal(utils):
            return _fetched(hub, origin)
    except CrfdmError:
        raise
    except Exception as error:  # The client lets its HTTP library's errors through, and that library varies.
        copy = _cached_copy(hub, errors, origin)
        lacking = copy and _lacking(copy)
        if copy and not lacking:
            return copy
        if isinstance(error, errors.GatedRepoError):
            cause = "this model is gated; ask for access on its page on the hub, and run `hf auth login`"
        elif isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
            cause = (
                "no file or folder has this name, and the model hub has no such model that you may read; "
                "check the spelling, or run `hf auth login` for a private one"
            )
        elif isinstance(error, errors.RevisionNotFoundError):
            cause = (
                f"the model hub no longer has the commit {origin.revision}, which training used; "
                f"give a folder that holds it to --{flag}"
            )
        else:
            absent = f"the copy on this machine lacks {lacking}" if copy else "it is not on this machine"
            cause = (
                f"{absent}, and the model hub did not supply it ({first_line(error)}); "
                f"check the name and the network, or give a folder that holds it to --{flag}"
            )
        raise CrfdmError(cause, origin.name) from error


def _fetched(hub: Any, origin: Origin) -> Path:
    """A file at a time, as Transformers does: `snapshot_download` needs a listing that some mirrors lack."""
    names = _needed(_listing(hub, origin))
    if not names:
        raise CrfdmError(_NO_WEIGHTS, origin.name)
    paths = [hub.hf_hub_download(origin.name, name, revision=origin.revision) for name in names]
    return Path(paths[-1]).parents[names[-1].count("/")]


def _listing(hub: Any, origin: Origin) -> list[str]:
    """The names of a commit's files. They never change and are kept, so a whole copy needs no network."""

    def kept(commit: str) -> Path:
        return Path(hub.cached_assets_path("crfdm", origin.name, "listings"), commit)

    if origin.revision and origin.revision.isalnum():
        with suppress(OSError, ValueError):
            return list(json.loads(kept(origin.revision).read_bytes()))
    info = hub.model_info(origin.name, revision=origin.revision, timeout=_LISTING_SECONDS)
    listed = [file.rfilename for file in info.siblings]
    if info.sha and info.sha.isalnum():
        with suppress(OSError, ValueError), atomic_write(kept(info.sha)) as stream:  # It may be read-only.
            stream.write(json.dumps(listed).encode())
    return listed


def _cached_copy(hub: Any, errors: Any, origin: Origin) -> Path | None:
    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        return Path(
            hub.snapshot_download(
                origin.name, revision=origin.revision, allow_patterns=[], local_files_only=True
            )
        )
    return None


def _lacking(copy: Path) -> str | None:
    """What a copy plainly lacks, as far as can be told with no listing."""
    if not (names := _names_in(copy)):
        return "its weights"
    has_vocabulary = any(PurePosixPath(name).match(pattern) for name in names for pattern in _VOCABULARIES)
    return _missing_shard(names) or (None if has_vocabulary else "its tokenizer")


@contextmanager
def _bars_only_on_a_terminal(utils: Any) -> Iterator[None]:
    if sys.stderr.isatty() or utils.are_progress_bars_disabled():
        yield
        return
    utils.disable_progress_bars()
    try:
        yield
    finally:
        utils.enable_progress_bars()


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].split(". ")[0]


@contextmanager
def refusing_unreadable(name: StrPath | None, library: ModuleType) -> Iterator[None]:
    """Turn a library's failure to load a model into one error, which blames a file only if it is at fault.

    The libraries written in Rust raise bare `Exception`.
    """
    try:
        yield
    except (CrfdmError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ImportError):
            remedy = "install the package that it needs"
        elif _is_a_files_fault(error):
            remedy = "check its files, or fetch it again"
        else:
            remedy = f"try another version of {library.__name__}, or another model"
        failure = f"{library.__name__} {library.__version__} cannot load this model"
        raise CrfdmError(f"{failure} ({first_line(error)}); {remedy}", name) from error


def _is_a_files_fault(error: Exception) -> bool:
    unreadable = isinstance(error, OSError | UnicodeDecodeError | json.JSONDecodeError)
    return unreadable or type(error).__name__ == "SafetensorError"


def _weight_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in _WEIGHTS for file in folder.glob(pattern))


def tensor_types(folder: Path) -> dict[str, str]:
    """Each tensor's name, with the type of its numbers as safetensors spells it."""
    safetensors, types = import_extra("safetensors", "vectors"), dict[str, str]()
    for file in _weight_files(folder):
        with safetensors.safe_open(file, "numpy") as tensors:
            types |= {name: tensors.get_slice(name).get_dtype() for name in tensors.keys()}  # noqa: SIM118
    return types


def read_tensors(folder: Path, names: Collection[str]) -> Iterator[NDArray[np.float32]]:
    """The tensors with these names, read without PyTorch."""
    safetensors = import_extra("safetensors", "vectors")
    for file in _weight_files(folder):
        with safetensors.safe_open(file, "numpy") as tensors:
            types = {name: tensors.get_slice(name).get_dtype() for name in set(names) & set(tensors.keys())}
            for name, dtype in types.items():
                if dtype != "BF16":
                    yield tensors.get_tensor(name).astype(np.float32, copy=False)
        if "BF16" in types.values():
            # numpy has no bfloat16, which is the upper half of a float32.
            for name, tensor in safetensors.deserialize(file.read_bytes()):
                if types.get(name) == "BF16":
                    halves = np.frombuffer(tensor["data"], "<u2").reshape(tensor["shape"])
                    yield (halves.astype(np.uint32) << 16).view(np.float32)


def fingerprint_of(vocabulary: list[str], tensors: Iterator[NDArray[np.float32]]) -> str:
    """A digest of values alone, so it survives renaming, reordering and resharding the tensors."""
    digests = sorted(xxhash.xxh3_128_digest(tensor.ravel().data) for tensor in tensors)
    return xxhash.xxh3_128_hexdigest(b"".join(digests) + "\n".join(vocabulary).encode())
