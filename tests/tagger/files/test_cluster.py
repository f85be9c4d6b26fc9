import asyncio
import itertools
import os
import signal
import time
import warnings
from collections import Counter
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import crfdm
from crfdm.base.cluster import cluster_map
from crfdm.base.executor import Executor
from crfdm.io.output_folder import OutputFolder
from crfdm.tagger.decoding.prediction import predict
from crfdm.tagger.features.template_files import load_template
from crfdm.tagger.files.block_job import TaggingJob
from crfdm.tagger.files.streaming import FileTagging
from crfdm.tagger.tagger import chain_of
from crfdm.tagger.training.options import TrainOptions
from crfdm.tagger.training.run import TrainingRun
from crfdm.tagger.training.trainers.lbfgs import Lbfgs

distributed = pytest.importorskip("distributed")
pytestmark = [pytest.mark.slow, pytest.mark.dask, pytest.mark.xdist_group("cluster")]

DEMO = Path(crfdm.__file__).parent / "demo_corpus"
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, SIGTERM cannot be caught either.


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def corpus():
    return crfdm.read([DEMO / "train.conll"] * 5)


def kill_a_worker_that_holds_data(client):
    client.wait_for_workers(2)
    address = next(address for address, keys in client.has_what().items() if keys)
    os.kill(client.run(os.getpid)[address], KILL)


def test_training_gives_the_same_model(client, corpus, tmp_path):
    for name, scheduler in (("here", None), ("there", client)):
        crfdm.train(corpus, algorithm="lbfgs", epochs=4, scheduler=scheduler).save(tmp_path / name)
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_the_objective_survives_a_killed_worker(client, corpus):
    problem = TrainingRun.of(corpus, load_template("ner"), TrainOptions()).problem
    descent = {"max_iterations": 6}
    expected = [epoch.loss for epoch in Lbfgs(descent=descent).epochs(problem)]
    losses = []
    for epoch in Lbfgs(descent=descent, executor=Executor(scheduler=client)).epochs(problem):
        losses.append(epoch.loss)
        if len(losses) == 2:
            kill_a_worker_that_holds_data(client)
    assert losses == expected


def test_labels_keep_their_order_when_a_worker_is_killed(client, corpus):
    model = chain_of(crfdm.train(corpus, epochs=1))
    results = cluster_map(
        partial(predict, model), (corpus[k : k + 25] for k in range(0, len(corpus), 25)), client
    )
    first = list(itertools.islice(results, 3))
    kill_a_worker_that_holds_data(client)
    assert np.array_equal(
        np.concatenate([part.states for part in (*first, *results)]), predict(model, corpus).states
    )


def test_tagging_takes_an_address_or_a_client(client, corpus, cli, tmp_path):
    tagger = crfdm.train(corpus, epochs=1)
    tagger.save(tmp_path / "model")
    command = ("tag", "-m", tmp_path / "model", DEMO / "test.conll", DEMO / "dev.conll")
    remote = cli(*command, "--scheduler", client.scheduler.address)
    assert (remote.status, remote.data) == (0, cli(*command).data)
    assert tagger.tag(corpus, scheduler=client) == tagger.tag(corpus)
    assert tagger.tag(corpus, min_confidence=0.9, scheduler=client) == tagger.tag(corpus, min_confidence=0.9)


def test_sgd_refuses_a_scheduler(client, corpus):
    with pytest.raises(crfdm.CrfdmError, match="lbfgs"):
        crfdm.train(corpus, scheduler=client)


@pytest.fixture
def empty():
    """A cluster with no worker yet, and its client. Its workers will be threads of this process."""
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield cluster, client


def test_an_adaptive_cluster_starts_a_worker_for_tagging_and_for_training(empty, corpus):
    (cluster, client), options = empty, {"algorithm": "lbfgs", "epochs": 3}
    cluster.adapt(minimum=0, maximum=2, interval="50 ms")
    tagger = crfdm.train(corpus, **options)
    assert tagger.tag(corpus, scheduler=client) == tagger.tag(corpus)
    assert crfdm.train(corpus, scheduler=client, **options).marginals(corpus[:5]) == tagger.marginals(
        corpus[:5]
    )


def test_work_waits_for_a_first_worker_and_says_so(empty, monkeypatch):
    (cluster, client), said = empty, []
    monkeypatch.setattr("crfdm.base.cluster._WORKER_SECONDS", 0.1)
    monkeypatch.setattr("crfdm.base.cluster.log.warning", lambda text: (said.append(text), cluster.scale(1)))
    assert list(cluster_map(abs, [-1, -2], client)) == [1, 2]
    assert ["first worker" in text for text in said] == [True]


def worker_after(seconds):
    time.sleep(seconds)
    return distributed.get_worker().address


def test_workers_that_join_late_share_a_stream(empty, monkeypatch):
    (cluster, client), seen = empty, set()
    monkeypatch.setattr("crfdm.base.cluster._RECOUNT_SECONDS", 0)
    cluster.scale(1)
    for address in cluster_map(worker_after, itertools.repeat(0.05, 400), client):
        seen.add(address)
        cluster.scale(5)
        if len(seen) == 5:
            break
    assert len(seen) == 5


def test_an_adaptive_cluster_grows_with_a_list_whose_rest_is_then_cancelled(empty):
    (cluster, client), seen = empty, set()
    cluster.adapt(minimum=0, maximum=3, interval="50 ms")
    with closing(cluster_map(worker_after, [0.1] * 400, client)) as results:
        for address in results:
            seen.add(address)
            if len(seen) == 3:
                break
    assert len(seen) == 3
    client.sync(asyncio.sleep, 0)  # The client's loop releases tasks.
    assert not client.futures


def test_a_few_tasks_do_not_all_run_beside_the_first_copy(empty):
    cluster, client = empty
    cluster.scale(3)
    client.wait_for_workers(3)
    assert len(set(cluster_map(worker_after, [0, 0, 0], client))) == 3


def test_held_functions_are_spread_and_a_late_worker_takes_some(empty):
    cluster, client = empty
    cluster.scale(2)
    client.wait_for_workers(2)
    with Executor(scheduler=client).holding([worker_after] * 12) as call_all:
        assert list(Counter(call_all(lambda _: 0)).values()) == [6, 6]
        cluster.scale(3)
        assert any(len(set(call_all(lambda _: 0.3))) == 3 for _ in range(20))


def test_a_large_model_brings_no_warning(client):
    with warnings.catch_warnings(action="error"):
        assert list(cluster_map(partial(np.take, np.ones(2_000_000)), [0], client)) == [1]


def die_at_a_block_once(flag):
    """The worker that removes the flag dies with its output open."""
    usual = TaggingJob.__call__

    def call(job, block):
        with suppress(FileNotFoundError):
            flag.unlink()
            os.kill(os.getpid(), KILL)
        return usual(job, block)

    TaggingJob.__call__ = call


def test_workers_tag_a_folder_though_one_is_killed(client, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number in range(8):
        Path("in", str(number)).write_bytes((DEMO / "dev.conll").read_bytes() * (1 + number))
    tagger, flag = crfdm.train(corpus, epochs=1), tmp_path / "flag"
    tagger.tag_file("in", "here/")
    flag.touch()
    client.wait_for_workers(2)
    client.run(die_at_a_block_once, flag)
    monkeypatch.setattr(FileTagging, "write", None)  # The driver reads no text.
    tagger.tag_file("in", "there/", scheduler=client)
    here, there = ({one.name: one.read_bytes() for one in Path(name).iterdir()} for name in ("here", "there"))
    assert (there, len(there), flag.exists()) == (here, 9, False)


def test_a_worker_that_lacks_the_folder_says_so(client, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(OutputFolder, "claimed", lambda _, tasks: nullcontext(tasks))  # makes no folder
    with pytest.raises(crfdm.CrfdmError, match="a worker does not see this folder"):
        crfdm.train(corpus, epochs=1).tag_file(DEMO / "dev.conll", f"{tmp_path}/out/", scheduler=client)


def test_the_results_before_a_shard_that_cannot_be_drawn_come_first(client):
    def shards():
        yield from (-1, -2, -3)
        raise crfdm.CrfdmError("a bad line")

    results = []
    with pytest.raises(crfdm.CrfdmError, match="a bad line"):
        results.extend(cluster_map(abs, shards(), client))
    assert results == [1, 2, 3]
