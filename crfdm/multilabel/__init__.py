"""The star-tree model: composite likelihood and prediction."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.multilabel.from_files import ExampleFiles, load_model

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "from_files": "ExampleFiles load_model",
    },
)
