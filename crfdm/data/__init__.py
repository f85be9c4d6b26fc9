"""Text and labels in memory: corpora, tagging schemes, the tokeniser, and users' rules."""
