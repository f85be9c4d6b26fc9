"""Writing inline XML as AnyStyle does, with an element for each field on a line of its own."""

import re

from crfdm.io.formats import inline_xml


class Writer(inline_xml.Writer):
    element = re.compile(r"\S(?:.*\S)?", re.DOTALL)
    spacing = ("\n    ", "\n    ", "\n  ")
