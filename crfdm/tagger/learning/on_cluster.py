"""The batch objective on a Dask cluster: shards stay on the workers; only weights and gradients travel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from crfdm.base.arrays import Vector
from crfdm.base.cluster import Residents, connected
from crfdm.tagger.learning.objective import Evaluate, Shard, ShardSum, Spread


def on_cluster(scheduler: Any) -> Spread:
    @contextmanager
    def spread(shards: Sequence[Shard]) -> Iterator[Evaluate]:
        with connected(scheduler) as client:
            residents = Residents(client, [shard.evaluate for shard in shards])

            def evaluate(weights: Vector) -> Iterator[ShardSum]:
                results = [residents.start(k, shard.select(weights)) for k, shard in enumerate(shards)]
                return (result() for result in results)

            yield evaluate

    return spread
