"""The returns of finished training episodes."""

from collections.abc import Sequence

import numpy as np

from predictive_agent._utils.arrays import RecordArray

EPISODE_DTYPE = np.dtype([("episode", "<i8"), ("end_step", "<i8"), ("episode_return", "<f8")])


class EpisodeLog:
    def __init__(self, records: RecordArray | None = None) -> None:
        self._records = np.zeros(0, EPISODE_DTYPE) if records is None else records.copy()
        self._count = len(self._records)

    def append(self, episode: int, end_step: int, episode_return: float) -> None:
        if self._count == len(self._records):
            self._records = np.resize(self._records, 2 * self._count + 64)
        self._records[self._count] = episode, end_step, episode_return
        self._count += 1

    def get_records(self) -> RecordArray:
        """Return a view of shape (episode_count,), in the order in which the episodes ended."""
        return self._records[: self._count]

    def remove_episodes(self, episodes: Sequence[int]) -> None:
        records = self.get_records()
        self._records = records[~np.isin(records["episode"], episodes)]
        self._count = len(self._records)
