"""Models under threads, forks, signals, pipes and full disks."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import crfdm
from crfdm.base.container import read_container, write_container
from crfdm.cli.main import COMMANDS

CRFDM = [sys.executable, "-m", "crfdm"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(scope="module")
def corpus(demo_folder):
    return crfdm.read(demo_folder / "train.conll")


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    crfdm.train(corpus, epochs=3).save(path)
    return path


def forked(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def test_any_number_of_threads_gives_the_same_labels(model, corpus, cli, demo_folder):
    tagger, large = crfdm.load(model), crfdm.Corpus.join([corpus] * 60)
    expected = tagger.tag(corpus)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tagger.tag, [corpus] * 16)) == [expected] * 16
    assert tagger.tag(large, threads=3) == expected * 60
    text = ((demo_folder / "train.conll").read_bytes() + b"\n") * 120
    assert (
        cli("tag", "-m", model, "--threads", 3, stdin=text).data
        == cli("tag", "-m", model, "--threads", 1, stdin=text).data
    )


@posix
def test_a_model_works_after_fork(model, corpus):
    tagger, large = crfdm.load(model), crfdm.Corpus.join([corpus] * 40)
    expected = tagger.tag(large, threads=2)
    child = forked(lambda: sys.exit(tagger.tag(large, threads=2) != expected))
    child.join(60)
    assert child.exitcode == 0


@posix
def test_a_kill_at_any_point_of_a_save_leaves_a_whole_model(tmp_path):
    path, contents = tmp_path / "model", [{"numbers": np.full(2**19, k, np.int64)} for k in (1, 2)]
    write_container(path, "test", {}, contents[0])

    def save_for_ever():
        while True:
            write_container(path, "test", {}, contents[1])

    moments = random.Random(0)
    for _ in range(15):
        child = forked(save_for_ever)
        time.sleep(moments.uniform(0, 0.04))
        child.kill()
        child.join()
        assert set(read_container(path).arrays["numbers"][::1000].tolist()) in ({1}, {2})


@posix
def test_a_full_disk_leaves_the_earlier_model(model, demo_folder, tmp_path):
    import resource

    (tmp_path / "model").write_bytes(model.read_bytes())
    run = subprocess.run(
        [*CRFDM, "train", demo_folder / "train.conll", "-o", tmp_path / "model"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert run.stderr.endswith(f"error: {tmp_path / 'model'}: File too large\n")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [model.read_bytes()]


@posix
def test_ctrl_c_saves_the_last_epoch_beside_the_target(demo_folder, corpus, tmp_path):
    files = [demo_folder / "train.conll", "--dev", demo_folder / "dev.conll", "-o", tmp_path / "model"]
    with subprocess.Popen(
        [*CRFDM, "train", *files, "--epochs", "1000000"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 3"))
        process.send_signal(signal.SIGINT)
        last = process.stderr.readlines()[-1]
    assert process.returncode == 130
    assert str(tmp_path / "model.interrupted") in last
    assert not (tmp_path / "model").exists()
    assert crfdm.score(corpus.labels, crfdm.load(tmp_path / "model.interrupted").tag(corpus)).f1 > 0.9


def test_a_closed_pipe_is_no_error_to_print(model, demo_folder):
    command = [*CRFDM, "tag", "-m", model, *[demo_folder / "train.conll"] * 20]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert [line for line in process.stderr if b"compiling" not in line] == []


def test_labels_and_paths_survive_the_c_locale(tmp_path):
    data, text = tmp_path / "daten ö.conll", "田中 B-人名\nさん O\n\n"
    data.write_text(text, encoding="utf-8")
    environment = os.environ | {"LC_ALL": "C"}
    subprocess.run(
        [*CRFDM, "train", data, "-o", tmp_path / "ö"], env=environment, check=True, capture_output=True
    )
    tagged = subprocess.check_output([*CRFDM, "tag", "-m", tmp_path / "ö", data], env=environment)
    assert tagged.decode() == "田中 B-人名 B-人名\nさん O O\n\n"


def modules_after(*commands):
    script = (
        "import contextlib, sys; from crfdm.cli.main import main\n"
        f"for words in {commands!r}:\n"
        "    with contextlib.suppress(SystemExit): assert main(words) == 0\n"
        "print(*sys.modules)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    assert not {"numpy", "numba", "sklearn"} & modules_after(
        ["--help"], *([name, "--help"] for name in COMMANDS)
    )


def test_train_and_tag_import_nothing_that_they_do_not_need(demo_folder, tmp_path):
    data, model = str(demo_folder / "dev.conll"), str(tmp_path / "model")
    commands = (["train", data, "-o", model], ["tag", "-m", model, data, "-o", str(tmp_path / "tagged")])
    modules_after(*commands)  # compiling, if it is needed, imports more
    modules = modules_after(*commands)
    assert "llvmlite" in modules
    assert not {"sklearn", "seqeval", "scipy", "torch", "distributed", "conllu", "numba"} & modules
    # Each of these costs a short run several milliseconds or megabytes.
    unused = {"crfdm.data.terms", "crfdm.evaluation", "crfdm.io.readable", "hashlib", "tomllib"}
    unused |= {"crfdm.data.rules", "crfdm.data.words", "crfdm.io.formats.json_records", "html", "numpy.ma"}
    unused |= {"crfdm.data.tokenization.fitting", "crfdm.tagger.context", "crfdm.inference.chain.records"}
    assert not unused & modules_after(commands[1])
    unused = {"crfdm.data.terms", "crfdm.evaluation", "crfdm.tagger.features.pretrained"}
    assert not (unused | {"crfdm.tagger.training.semi.adapt", "crfdm.tagger.files"}) & modules_after(
        commands[0]
    )
