"""Corpora and tagged text, read from files and written to them."""

from typing import TYPE_CHECKING

from crfdm.base.exports import lazy_exports

if TYPE_CHECKING:
    from crfdm.io.detection import check_named_as, format_by_name, promised_format
    from crfdm.io.formats import TOOL_FORMATS, output_formats
    from crfdm.io.json_lines import json_line, print_json
    from crfdm.io.options import ReadOptions
    from crfdm.io.pool import read_passages, read_pool, read_text_picks, read_text_pool
    from crfdm.io.readable import TEXT_FORMATS
    from crfdm.io.reading import check_shared_options, require_sentences
    from crfdm.io.rewriting import LabelledFile
    from crfdm.io.summary import log_summary
    from crfdm.io.tagged_text import terminal_line, wants_colour

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "pool": "read_passages read_pool read_text_picks read_text_pool",
        "readable": "TEXT_FORMATS",
        "reading": "check_shared_options require_sentences",
        "formats": "TOOL_FORMATS output_formats",
        "json_lines": "json_line print_json",
        "options": "ReadOptions",
        "summary": "log_summary",
        "rewriting": "LabelledFile",
        "detection": "check_named_as format_by_name promised_format",
        "tagged_text": "terminal_line wants_colour",
    },
)
