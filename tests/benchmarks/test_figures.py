import sys

import pytest

from benchmarks.figures import change, ratio, rough
from benchmarks.processes import measure


def test_figures_keep_only_the_digits_that_noise_allows():
    assert [rough(x) for x in (0.0912, 3.0, 9.97, 153.19, 1812345)] == [
        "0.091",
        "3.0",
        "10",
        "150",
        "1,800,000",
    ]
    assert [ratio(x) for x in (0.12, 1.0, 1.86, 6.19, 16.62, 65.56)] == ["0.1", "1", "1.9", "6", "17", "70"]
    assert [change(x) for x in (-1.74, -0.04, 0.26)] == ["-1.7", "0.0", "+0.3"]


def test_a_process_is_charged_for_its_own_memory_alone():
    _ballast = b"x" * 2**27
    small, large = (measure(sys.executable, "-c", f"b'x' * {size}").mebibytes for size in (1, 2**27))
    assert small < 128 < large


def test_a_failed_process_gives_no_figure():
    with pytest.raises(SystemExit, match="failed:\nbroken"):
        measure(sys.executable, "-c", "raise SystemExit('broken')")
