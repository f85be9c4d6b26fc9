"""The options for unlabelled text, checked before any training."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from crfdm.base.atomic import check_writable
from crfdm.base.checks import check_range
from crfdm.base.errors import CrfdmError, StrPath, import_extra
from crfdm.data.corpus import Corpus
from crfdm.data.rules import Rule, as_rules
from crfdm.optim.mmd import FORMS, KERNELS, Similarity

METHODS = ("auto", "mmd", "constraints", "none")

_MATCHING = ("mmd_weight", "mmd_width", "mmd_kernel", "mmd_form", "oversample")
_USED_BY = {
    "auto": ("constraints", "plot", *_MATCHING),
    "mmd": ("plot", *_MATCHING),
    "constraints": ("constraints", "plot"),
    "none": (),
}
_PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the evidence, or to the form."""

    adapt: str = "auto"
    constraints: list[Rule] | None = None
    mmd_weight: float | None = None
    mmd_width: float | None = None
    mmd_kernel: str = "rbf"
    mmd_form: str = "block"
    oversample: int = 10
    plot: StrPath | None = None

    def __post_init__(self) -> None:
        for name, choices in (("adapt", METHODS), ("mmd_kernel", KERNELS), ("mmd_form", FORMS)):
            if getattr(self, name) not in choices:
                raise CrfdmError(f"{name} is one of {', '.join(choices)}, not {getattr(self, name)!r}")
        check_range("mmd_weight", self.mmd_weight, 0, 1e6)
        check_range("mmd_width", self.mmd_width, 1e-6, 1e6)
        check_range("oversample", self.oversample, 1, 1000, whole=True)

    def similarity(self, default_width: float) -> Similarity:
        return Similarity.named(self.mmd_kernel, self.mmd_width or default_width)


def adaptation_options(pool: Corpus | None, *, has_teacher: bool = False, **keywords: Any) -> Options:
    """The options that `train` was given. `adapt="none"` switches off the others without complaint.

    With a teacher that is the default, and the constraints bind the teacher's labels.
    """
    for name in keywords.keys() - {field.name for field in fields(Options)}:
        raise TypeError(f"train() got an unexpected keyword argument {name!r}")
    given = {name: value for name, value in keywords.items() if value is not None}
    if "constraints" in given:
        given["constraints"] = as_rules(given["constraints"])
    defaults: dict[str, Any] = {"adapt": "none"} if has_teacher else {}
    options = Options(**defaults | given)
    if pool is not None and pool.token_count == 0:
        raise CrfdmError("the unlabelled text is empty", pool.place(0)[0])
    if given.get("adapt") == "none":
        return Options("none", options.constraints if has_teacher else None)
    for name in given:
        flag = f"--{name.replace('_', '-')}"
        if pool is None:
            raise CrfdmError(f"{flag} needs unlabelled text; give --unlabeled or --unlabeled-text")
        if name not in ("adapt", *_USED_BY[options.adapt]) and not (has_teacher and name == "constraints"):
            method = "--teacher alone" if options.adapt == "none" else f"--adapt {options.adapt}"
            raise CrfdmError(f"{method} has no use for {flag}; leave it out, or give --adapt auto")
    if options.plot is not None:
        if Path(options.plot).suffix.lower() not in _PICTURES:
            raise CrfdmError(f"a plot's name must end in one of {', '.join(_PICTURES)}", options.plot)
        check_writable(Path(options.plot))
        import_extra("matplotlib", "plot")
    return options
