"""In a stream of 50 recurring words with no separators, over 90% are recognised under stable, shared codes."""

import sys
from collections import Counter

import numpy as np
from gymnasium import spaces

from predictive_agent.envs.speech.english import WORDS
from predictive_agent.memory import Analyser, Dictionary, Synthesiser

VOCABULARY_SIZE = 50
MIN_RECOGNITION_RATE = 0.9  # exclusive


def encode_words(encoder: Analyser, words: list[str]) -> list[int]:
    """Return the code at each word's last letter. The encoder is not given the boundaries, and keeps learning."""
    final_codes = []
    for word in words:
        codes = [encoder.step(letter) for letter in word.encode()]
        final_codes.append(codes[-1])
    return final_codes


def decode_word(codebook: Dictionary, code: int) -> str:
    decoder = Synthesiser(codebook)
    letters = []
    row = decoder.step(code)
    while row is not None:
        letters.append(chr(int(row[0])))
        row = decoder.step(0)
    return "".join(letters)


def find_reference_codes(encoder: Analyser, words: list[str]) -> dict[str, int]:
    """Return each word's most frequent code among those that decode to the word."""
    pair_counts = Counter(zip(words, encode_words(encoder, words), strict=True))
    reference_codes: dict[str, int] = {}
    for (word, code), _ in pair_counts.most_common():
        if decode_word(encoder.dictionary, code) == word:
            reference_codes.setdefault(word, code)
    return reference_codes


def measure_recognition_rate(encoder: Analyser, words: list[str], reference_codes: dict[str, int]) -> float:
    codes = encode_words(encoder, words)
    return float(
        np.mean([code == reference_codes.get(word) for word, code in zip(words, codes, strict=True)])
    )


def main(seed: int = 0) -> int:
    rng = np.random.default_rng(seed)
    vocabulary = rng.choice(WORDS.split(), VOCABULARY_SIZE, replace=False)
    training_words = rng.choice(vocabulary, 3_000).tolist()
    reference_words = rng.choice(vocabulary, 1_000).tolist()
    first_test_words = rng.choice(vocabulary, 3_000).tolist()
    second_test_words = rng.choice(vocabulary, 3_000).tolist()

    codebook = Dictionary(spaces.Discrete(128))
    first_encoder = Analyser(codebook)
    second_encoder = Analyser(codebook)
    encode_words(first_encoder, training_words)
    reference_codes = find_reference_codes(first_encoder, reference_words)
    shared_rate = measure_recognition_rate(second_encoder, second_test_words, reference_codes)
    stable_rate = measure_recognition_rate(first_encoder, first_test_words, reference_codes)

    print(f"{len(reference_codes)} of {VOCABULARY_SIZE} words have a code, among {len(codebook)} motifs")
    print(f"a second encoder, from its first letter, gives the same codes to {shared_rate:.1%}")
    print(f"words recognised under stable codes: {stable_rate:.1%}")
    return 0 if min(stable_rate, shared_rate) > MIN_RECOGNITION_RATE else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
