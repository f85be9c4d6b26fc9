"""The chain model: train, tag, adapt to unlabelled text."""
