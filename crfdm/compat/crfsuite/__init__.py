"""sklearn-crfsuite: its estimator, metrics and model file."""
