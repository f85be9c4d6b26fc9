"""A page's elements, as a reader sees them."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_VOID = ("meta", "br", "wbr", "input", "img")


def text_of(element):
    """The element's text, less the captions of its marks."""
    inner = (("" if child.tag == "small" else text_of(child)) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self._tree = TreeBuilder()
        self._root = self._tree.start("page", {})
        self.feed(text.replace("\r\n", "\n").replace("\r", "\n"))  # as a browser does

    def handle_starttag(self, tag, attributes):
        self._tree.start(tag, dict(attributes))
        if tag in _VOID:
            self._tree.end(tag)

    def handle_endtag(self, tag):
        assert self._tree.end(tag).tag == tag

    def handle_data(self, data):
        self._tree.data(data)

    def find(self, tag):
        return list(self._root.iter(tag))

    def texts(self, tag):
        return list(map(text_of, self.find(tag)))

    def marks(self, style=None):
        """The text and the label of each mark of this class."""
        own = (mark for mark in self.find("mark") if mark.get("class") == style)
        return [(text_of(mark), mark.findtext("small/bdi/b")) for mark in own]

    @property
    def rows(self):
        return [list(map(text_of, row)) for row in self.find("tr")]
