"""The forecaster's keyword options. The defaults serve every stream."""

from dataclasses import dataclass

from predictive_agent._utils.checks import check_bool, check_choice, check_integer

SEARCH_STRATEGIES = ("none", "shortlist", "filter", "active", "reuse", "sample", "bits")
TIME_SCALES = (1, 2, 4, 8, 16, 32, 64, 128)
MAX_HISTORY = 64


@dataclass(frozen=True)
class Options:
    """Each is a keyword of `Forecaster`."""

    history: int = 8
    """The lags that are compared feature by feature. More finds longer delays, and costs time in proportion."""

    scales: tuple[int, ...] = TIME_SCALES
    """The time constants of the exponential match traces, in rows. Long ones reach beyond `history`."""

    short_cut: str = "shortlist"
    """The search strategy that selects the neighbours to compare exactly: one of `SEARCH_STRATEGIES`."""

    capacity: int = 100_000
    """Rows in the buffer. More keeps older neighbours, and slows the scan in proportion."""

    scan: bool = True
    """Whether the nearest-neighbour experts are used."""

    templates: bool = True
    """Whether the model-tree expert is used. It finds rules and arithmetic, and needs refits."""

    substitution: bool = True
    """Whether the cross-channel expert is used, which takes neighbours from channels with the same space."""

    learn_weights: bool = True
    """Whether the similarity metric is learned."""

    seed: int = 0
    """The seed of the "sample" strategy. Nothing else is random."""

    def __post_init__(self) -> None:
        check_integer("history", self.history, 0, MAX_HISTORY)
        check_integer("capacity", self.capacity, 256, 10_000_000)
        check_integer("seed", self.seed, 0, 2**62)
        if not isinstance(self.scales, tuple | list) or any(
            scale not in TIME_SCALES for scale in self.scales
        ):
            raise ValueError(f"scales must be a tuple of some of {TIME_SCALES}, not {self.scales!r}")
        check_choice("short_cut", self.short_cut, SEARCH_STRATEGIES)
        for name in ("scan", "templates", "substitution", "learn_weights"):
            check_bool(name, getattr(self, name))
