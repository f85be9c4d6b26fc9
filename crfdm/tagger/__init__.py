"""The chain tagger: its features, training, prediction and tools."""
