"""The text that a reader sees in plain text, a table, JSON or HTML, and the way back to the source."""
