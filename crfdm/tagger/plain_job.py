"""The commonest work of `crfdm tag`, kept apart so that it starts without importing the rest."""

from dataclasses import dataclass

from crfdm.io.columns.blocks import RawBlock
from crfdm.tagger.model import ChainModel


@dataclass(frozen=True)
class PlainJob:
    """Gives each row of a block its best label. It can be pickled."""

    model: ChainModel

    def __call__(self, block: RawBlock) -> bytes:
        parsed = block.parse()
        return parsed.render([self.model.predict(parsed.corpus)])
