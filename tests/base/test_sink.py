import pytest

import crfdm


@pytest.mark.parametrize("name", ["out.gz", "out.conll.BZ2", "out.xz", "out.conll"])
def test_what_a_command_writes_is_read_back_under_any_name(cli, tmp_path, name):
    assert (
        cli("convert", "-", "--scheme", "BILOU", "-o", tmp_path / name, stdin="Ada B-PER\nsang O\n").status
        == 0
    )
    assert crfdm.read(tmp_path / name).labels == [["U-PER", "O"]]
