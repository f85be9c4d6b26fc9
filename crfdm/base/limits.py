"""The sizes past which input is refused, each well above real use. docs/reference/limits.md lists them."""

LINE_BYTES = 16 * 2**20
SENTENCE_TOKENS = 2_000_000
SENTENCE_BYTES = 256 * 2**20
PASSAGE_TOKENS = 4_096  # a longer document is not refused, but read in pieces
DOCUMENT_BYTES = 256 * 2**20  # of a file that is read whole
UNPACKING_RATIO = 200  # of a zip archive, a workbook, a DocBin or a Parquet file; text packs to about a fifth
FREELY_UNPACKED_BYTES = 64 * 2**20  # up to this, at any ratio
ARCHIVE_FILES = 200_000
ARCHIVE_DEPTH = 32
SHEET_ROWS = 2**20  # as in Excel
REQUEST_BYTES = 2 * 2**20  # of a body that is sent to the server
JSON_DEPTH = 100  # far below Python's own limit, so that what was read can be pickled and written
LAYERS = 16
ENTITY_PIECES = 100  # of a discontinuous entity
COLUMNS = 1_000
LABELS = 5_000
TEMPLATE_LINES = 10_000
TEMPLATE_ROW = 1_000
WEIGHTS = 2**31
RULE_SECONDS = 2.0  # of processor time, for one regular expression on one text
RULE_SECONDS_A_CHARACTER = 5e-5  # and this much more
RULE_REPEATS = 100_000  # the items that an expression's least counts add to it, once they are written out
DESCRIPTION_CHARACTERS = 50_000  # of all the types that a language model looks for
PATHS = 10_000
PATH_LABELS = 2**27  # paths times tokens, in one call
FEATURES = 2**26  # of a LIBSVM file or a multi-label model
MULTILABEL_LABELS = 1_000
MULTILABEL_CELLS = 2**28  # numbers in any one table that multi-label training holds
# No trained weight comes near this, and sums of such weights cannot overflow.
WEIGHT_SIZE = 1e20
