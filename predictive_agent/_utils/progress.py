"""The progress bar of `learn` and of the `train` command."""

import statistics
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

RECENT_EPISODES = 20


@contextmanager
def show_progress(steps: int, is_enabled: bool) -> Iterator[Callable[..., None]]:
    """Yields a function to call after each step, with the return of the episode that it ended, if any.

    A learner that advances by many steps at once also passes `completed_steps`.
    """
    if not is_enabled:
        yield lambda *_: None
        return
    from tqdm.auto import tqdm

    recent_returns: deque[float] = deque(maxlen=RECENT_EPISODES)

    def update_bar(episode_return: float | None, completed_steps: int | None = None) -> None:
        if episode_return is not None:
            recent_returns.append(episode_return)
            bar.set_postfix_str(f"recent return {statistics.fmean(recent_returns):.2f}", refresh=False)
        bar.update(min(bar.n + 1 if completed_steps is None else completed_steps, steps) - bar.n)

    with tqdm(total=steps, unit="step") as bar:
        yield update_bar
