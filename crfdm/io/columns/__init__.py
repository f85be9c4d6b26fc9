"""The reader of column files and CoNLL-U, a block of sentences at a time."""
