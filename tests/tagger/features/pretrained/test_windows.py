from hypothesis import given
from hypothesis import strategies as st

from crfdm.base.arrays import offsets_of
from crfdm.tagger.features.pretrained.windows import batches_by_length, cut_windows, longest_word


@given(st.lists(st.lists(st.integers(1, 20), max_size=60), max_size=4), st.integers(1, 80))
def test_windows_fit_and_keep_each_token_once_with_context(sentences, capacity):
    bounds = offsets_of([min(count, longest_word(capacity)) for words in sentences for count in words])
    offsets = offsets_of([len(words) for words in sentences])
    windows = list(cut_windows(offsets, bounds, capacity))
    assert [token for window in windows for token in range(window.start, window.end)] == [*range(offsets[-1])]
    for first, start, end, last in windows:
        assert first <= start < end <= last
        assert bounds[last] - bounds[first] <= capacity
        assert not any(first < edge < last for edge in offsets)
        assert last in offsets or bounds[last] - bounds[end] >= capacity // 8


@given(st.lists(st.integers(1, 50)))
def test_batches_hold_each_index_once_within_the_size(lengths):
    batches = list(batches_by_length(lengths, 40))
    assert sorted(index for batch in batches for index in batch) == [*range(len(lengths))]
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= 40 for batch in batches)
