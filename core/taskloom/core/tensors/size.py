"""How many examples an episode has."""

from dataclasses import dataclass

from taskloom.spec.experiment import Episode


@dataclass(frozen=True)
class Size:
    """An episode draws `shots` and `queries` rows from each of `ways` tasks or classes."""

    ways: int
    shots: int
    queries: int

    @classmethod
    def of(cls, episode: Episode) -> Size:
        return cls(episode.ways or 1, episode.shots, episode.queries)

    @property
    def examples(self) -> int:
        return self.ways * (self.shots + self.queries)
