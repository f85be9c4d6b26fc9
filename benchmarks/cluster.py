"""What a Dask cluster costs the process that drives it, and the sizes from which it would pay.

The workers are on this machine, so the network is not measured; the estimates assume 10 Gbit/s.
"""

import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from crfdm.tagger.learning.on_cluster import on_cluster
from distributed import Client, LocalCluster

import crfdm
from benchmarks.common import CORPORA, data_path, print_table
from crfdm.base.cluster import cluster_map
from crfdm.io.reading import stream
from crfdm.tagger.block_job import TaggingJob
from crfdm.tagger.features.template_files import load_template
from crfdm.tagger.learning.objective import BatchObjective, cut_into_shards, on_threads
from crfdm.tagger.learning.problem import Settings
from crfdm.tagger.learning.support import Support
from crfdm.tagger.prediction import Wanted
from crfdm.tagger.run import TrainingRun

COPIES, NETWORK_BYTES_A_SECOND, WORKER_CORES = 10, 1.25e9, 64


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """Wall seconds, and this process's CPU seconds (the scheduler's among them), of a second run."""
    work()
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def tagging_costs(path: Path, run: TrainingRun, client: Client) -> list[float]:
    model = run.finished(run.fit())
    job = TaggingJob((model,), Wanted(), "conll", False, False)
    blocks = list(stream(path, model.layout))
    local = cost(lambda: list(map(job, blocks)))[0]
    setup = cost(lambda: list(cluster_map(job, blocks[:1], client)))
    driver = cost(lambda: list(cluster_map(job, blocks, client)))[1] - setup[1]
    return [local, driver, path.stat().st_size + sum(len(job(block)) for block in blocks), setup[0]]


def training_costs(run: TrainingRun, client: Client) -> list[float]:
    support = Support.observed(run.problem)
    shards, weights = cut_into_shards(run.problem, support), np.zeros_like(support.pack(run.problem.start))
    with on_threads(1)(shards) as evaluate:
        local = cost(lambda: BatchObjective(shards, evaluate, 1.0)(weights))[0]
    start = time.perf_counter()
    with on_cluster(client)(shards) as evaluate:
        setup = time.perf_counter() - start
        driver = cost(lambda: BatchObjective(shards, evaluate, 1.0)(weights))[1]
    return [local, driver, sum(2 * 4 * len(shard.indices) for shard in shards), setup]


def main(folder: Path, client: Client) -> None:
    path = folder / "text"
    path.write_bytes(gzip.decompress(data_path(CORPORA["conll2000"].train).read_bytes()) * COPIES)
    corpus, template = crfdm.read(path), load_template(data_path("corpora/crfpp/chunking/template"))
    costs = {
        "Tagging": tagging_costs(
            path, TrainingRun(corpus[: len(corpus) // COPIES], template, Settings()), client
        ),
        "One L-BFGS evaluation": training_costs(TrainingRun(corpus, template, Settings()), client),
    }
    measured, estimated = [], []
    for name, (*totals, setup) in costs.items():
        local, driver, traffic = (total / corpus.token_count for total in totals)
        serial = max(driver, traffic / NETWORK_BYTES_A_SECOND)
        measured.append(
            [
                name,
                f"{1e9 * local:.0f} ns",
                f"{1e9 * driver:.0f} ns",
                f"{traffic:.0f}",
                f"{setup:.1f} s",
                f"{local / serial:.0f}",
            ]
        )
        remote = max(serial, local / WORKER_CORES)
        once = setup if name == "Tagging" else 0
        estimated.append(
            [name, *(f"{n * local / 2:,.1f} s; {once + n * remote:,.1f} s" for n in (1e6, 1e7, 1e8, 1e9))]
        )
    print_table(
        [
            "Work",
            "One core, a token",
            "The driver, a token",
            "Bytes a token",
            "Setting up",
            "Cores that one driver feeds",
        ],
        measured,
    )
    print_table(
        [
            f"Estimate: 2 local cores; {WORKER_CORES} remote",
            "1 million tokens",
            "10 million",
            "100 million",
            "1 billion",
        ],
        estimated,
    )


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as scratch, cluster, Client(cluster) as connection:
        main(Path(scratch), connection)
