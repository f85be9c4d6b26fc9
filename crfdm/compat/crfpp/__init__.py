"""CRF++: its model files, `crf_learn` and `crf_test`."""
