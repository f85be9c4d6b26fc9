"""The flags of `train` that say how to use unlabelled text."""

import argparse
from typing import Any

from crfdm.cli.guard import InputFile, OutputFile

_NAMES = ("adapt", "constraints", "mmd_form", "mmd_weight", "mmd_width", "mmd_kernel", "oversample", "plot")


def add_adaptation_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--adapt",
        choices=("auto", "mmd", "constraints", "none"),
        help="match score distributions (mmd), self-train under counts of entities (constraints), "
        "or do what held-out text supports (auto, the default)",
    )
    add(
        "--constraints",
        type=InputFile,
        metavar="FILE",
        help="each type's share of the tokens (default: estimated)",
    )
    add("--mmd-form", choices=("block", "paper"), help="default: block")
    add("--mmd-weight", type=float, metavar="GAMMA", help="default: it follows the measured mismatch")
    add("--mmd-width", type=float, metavar="SIGMA", help="default: 0.5, or the paper's in its form")
    add("--mmd-kernel", choices=("rbf", "laplacian", "linear", "polynomial"), help="default: rbf")
    add("--oversample", type=int, metavar="N", help="how often each token is compared (default: 10)")
    add(
        "--plot",
        type=OutputFile,
        metavar="FILE",
        help="draw score distributions and learning curves: .png, .svg or .pdf",
    )


def adaptation_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, as keywords of `crfdm.train`."""
    return {name: getattr(arguments, name) for name in _NAMES if getattr(arguments, name) is not None}
