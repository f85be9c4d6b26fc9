"""Tools for improving a tagger. `crfdm` exports most of them, and these serve only the command line."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.tagger.tools.preview import preview_of
    from crfdm.tagger.tools.redaction_scores import redaction_report
    from crfdm.tagger.tools.scoring import FileScoring
    from crfdm.tagger.tools.selection import for_annotation

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "preview": "preview_of",
        "redaction_scores": "redaction_report",
        "scoring": "FileScoring",
        "selection": "for_annotation",
    },
)
