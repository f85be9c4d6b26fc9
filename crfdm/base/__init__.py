"""What every part uses: errors, checks, limits, files, text for a terminal, threads and clusters."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.base.atomic import (
        Identity,
        atomic_write,
        check_writable,
        identity,
        names_a_folder,
        reserving,
        updating,
    )
    from crfdm.base.checks import check_range
    from crfdm.base.container import is_container, read_container
    from crfdm.base.errors import CrfdmError, StrPath
    from crfdm.base.file_kinds import FileKind
    from crfdm.base.locking import locked
    from crfdm.base.options import Option, declared, flag_of
    from crfdm.base.patterns import lazy_pattern
    from crfdm.base.pictures import check_picture, new_figure, save_figure
    from crfdm.base.progress import log
    from crfdm.base.sink import open_output
    from crfdm.base.source import source_name
    from crfdm.base.spreadsheets import spreadsheet_safe
    from crfdm.base.terminal import printable
    from crfdm.base.text_tables import format_table
    from crfdm.base.wording import counted, listed

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "atomic": "Identity atomic_write check_writable identity names_a_folder reserving updating",
        "checks": "check_range",
        "container": "is_container read_container",
        "errors": "CrfdmError StrPath",
        "file_kinds": "FileKind",
        "locking": "locked",
        "options": "Option declared flag_of",
        "patterns": "lazy_pattern",
        "pictures": "check_picture new_figure save_figure",
        "progress": "log",
        "sink": "open_output",
        "source": "source_name",
        "spreadsheets": "spreadsheet_safe",
        "terminal": "printable",
        "text_tables": "format_table",
        "wording": "counted listed",
    },
)
