"""On real prose, the forecaster needs fewer bits per character than every fixed-order Markov model up to order 5.

Pass the paths of 100 kB of text or more. The default is the project's docs. Every model is scored prequentially:
it reads the bytes once, and predicts each before it learns from it.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster

MIN_BYTES = 100_000
MAX_BYTES = 150_000
MAX_MARKOV_ORDER = 5
PPMD_ORDER = 6


def compute_markov_bits(text: bytes, order: int) -> float:
    """Return the bits per character of a Markov model with additive smoothing.

    It has two advantages: it knows the alphabet in advance, and gets the best pseudocount in hindsight.
    """
    ngram_counts: Counter[bytes] = Counter()
    context_counts: Counter[bytes] = Counter()
    prior_ngram_counts = np.empty(len(text))
    prior_context_counts = np.empty(len(text))
    for index in range(len(text)):
        ngram = text[max(index - order, 0) : index + 1]
        context = ngram[:-1]
        prior_ngram_counts[index] = ngram_counts[ngram]
        prior_context_counts[index] = context_counts[context]
        ngram_counts[ngram] += 1
        context_counts[context] += 1
    alphabet_size = len(set(text))
    mean_bits = []
    for pseudocount in np.geomspace(1e-4, 1, 40):
        probabilities = (prior_ngram_counts + pseudocount) / (
            prior_context_counts + pseudocount * alphabet_size
        )
        mean_bits.append(-np.log2(probabilities).mean())
    return min(mean_bits)


def report_ppmd_bits(text: bytes) -> None:
    try:
        import pyppmd
    except ImportError:
        print(f"PPMd, order {PPMD_ORDER}: install pyppmd to see it")
        return
    compressed = pyppmd.compress(text, max_order=PPMD_ORDER)
    print(f"PPMd, order {PPMD_ORDER}: {8 * len(compressed) / len(text):.3f}")


def main(*paths: str) -> int:
    files = list(map(Path, paths)) or sorted((Path(__file__).parents[2] / "docs").rglob("*.md"))
    try:
        text = b"".join(file.read_bytes() for file in files)[:MAX_BYTES]
    except OSError as error:
        sys.exit(f"The text cannot be read: {error}")
    if not text:
        sys.exit("The text is empty.")
    size_warning = f"; the claim is for {MIN_BYTES:,} or more" if len(text) < MIN_BYTES else ""
    print(f"{len(text):,} bytes{size_warning}")
    markov_bits = [compute_markov_bits(text, order) for order in range(MAX_MARKOV_ORDER + 1)]
    print(f"Markov, orders 0 to {MAX_MARKOV_ORDER}:", ", ".join(f"{bits:.3f}" for bits in markov_bits))
    report_ppmd_bits(text)
    forecaster_bits = Forecaster(spaces.Discrete(256)).observe_many(list(text)).bits.mean()
    print(f"Forecaster, bits per character: {forecaster_bits:.3f}")
    return 0 if forecaster_bits < min(markov_bits) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
