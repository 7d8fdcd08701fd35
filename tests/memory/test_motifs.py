import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.envs.speech import english
from predictive_agent.memory import Analyser, ByChannel, ByScale, Dictionary, MemoryConfig, Synthesiser

LETTER_SPACE = spaces.Discrete(128)
WORDS = ["cat", "horse", "mule", "pig", "duck", "bee", "wolf", "yak", "newt", "zebra"]


def sample_words(count, seed=0):
    return np.random.default_rng(seed).choice(WORDS, count).tolist()


def encode_words(encoder, words, **options):
    """Return the code at each word's last letter."""
    return [[encoder.step(letter, **options) for letter in word.encode()][-1] for word in words]


def convert_to_text(rows):
    return "".join(chr(int(row[0])) for row in rows)


def add_word(dictionary, word, is_recurring=True):
    segment = np.array(list(word.encode()), np.float64)[:, None]
    return dictionary.assign_code(segment, is_recurring, learn=True)


def assert_arrays_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], strict=True)


@pytest.fixture(scope="module")
def trained_analyser():
    analyser = Analyser(Dictionary(LETTER_SPACE), capacity=2_048)
    encode_words(analyser, sample_words(800))
    return analyser


@pytest.fixture
def analyser(trained_analyser):
    return copy.deepcopy(trained_analyser)


def test_words_are_segmented_and_decoded(analyser):
    synthesiser = Synthesiser(analyser.dictionary)
    for word, code in zip(WORDS, encode_words(analyser, WORDS), strict=True):
        assert convert_to_text([synthesiser.step(code), *(synthesiser.step() for _ in word[1:])]) == word
        assert synthesiser.step() is None
    assert encode_words(analyser, ["qqq"]) == [0]
    assert synthesiser.step(255) is None


def test_prefix_of_another_word_is_encoded_one_step_late():
    analyser = Analyser(Dictionary(LETTER_SPACE))
    encode_words(analyser, np.random.default_rng(0).choice([*WORDS, "pigeon", "pigeon"], 1_200).tolist())
    codes = [analyser.step(letter, start=index == 0) for index, letter in enumerate(b"pigcatpigeon")]
    words = {index: convert_to_text(analyser.dictionary[code]) for index, code in enumerate(codes) if code}
    assert words == {3: "pig", 5: "cat", 11: "pigeon"}


def test_stable_motif_is_tracked_without_search(analyser):
    initial_search_count = analyser.search_count
    encode_words(analyser, ["zebra"] * 8)
    assert analyser.search_count - initial_search_count == 7 + len("zebra")


def test_new_analyser_uses_codes_of_shared_dictionary(analyser):
    assert encode_words(Analyser(analyser.dictionary), WORDS, learn=False) == encode_words(analyser, WORDS)


def test_episodes_interleave_and_learn_false_changes_nothing(analyser):
    initial_arrays = analyser.arrays()
    states = [analyser.begin(), analyser.begin()]
    for letters in zip(b"mule", b"duck", strict=True):
        codes = [analyser.step(*pair, learn=False) for pair in zip(letters, states, strict=True)]
    assert [convert_to_text(analyser.dictionary[code]) for code in codes] == ["mule", "duck"]
    assert_arrays_equal(analyser.arrays(), initial_arrays)


def test_start_discards_incomplete_segment(analyser):
    encode_words(analyser, ["hor"])
    analyser.step(ord("c"), start=True)
    (code,) = encode_words(analyser, ["at"])
    assert convert_to_text(analyser.dictionary[code]) == "cat"


def test_full_dictionary_assigns_nearest_code():
    dictionary = Dictionary(LETTER_SPACE, size=2)
    assert add_word(dictionary, "cat", is_recurring=False) == 0
    assert [add_word(dictionary, word) for word in ("cat", "dog", "dog", "dig")] == [1, 2, 2, 2]
    assert convert_to_text(dictionary[2]) == "dog"
    assert add_word(dictionary, "dig") == 2
    assert convert_to_text(dictionary[2]) == "dig"


def test_adopt_merges_frequent_motifs(analyser):
    merged = Dictionary(LETTER_SPACE)
    add_word(merged, "wolf")
    rare_code = add_word(analyser.dictionary, "qq")
    code_table = merged.adopt(analyser.dictionary, least=30)
    assert sorted(convert_to_text(merged[code]) for code in range(1, len(merged) + 1)) == sorted(WORDS)
    assert code_table[encode_words(analyser, WORDS)].tolist() == encode_words(Analyser(merged), WORDS)
    assert code_table[rare_code] == 0
    assert convert_to_text(merged[1]) == "wolf"


def test_restored_analyser_continues_as_the_original(analyser, tmp_path):
    np.savez(tmp_path / "analyser.npz", **analyser.arrays())
    loaded = Analyser(Dictionary(LETTER_SPACE), capacity=2_048)
    with np.load(tmp_path / "analyser.npz", allow_pickle=False) as saved:
        loaded.restore(saved)
    loaded.state = copy.deepcopy(analyser.state)
    words = [*sample_words(50, seed=1), "gnu"] * 8
    assert encode_words(loaded, words) == encode_words(analyser, words)
    assert_arrays_equal(loaded.arrays(), analyser.arrays())


@pytest.mark.parametrize("name", ["previous", "lengths", "frames", "values"])
def test_invalid_input_changes_nothing(analyser, name):
    initial_arrays = analyser.arrays()
    valid_array = initial_arrays[name]
    invalid_array = valid_array + 99 if valid_array.dtype.kind == "i" else valid_array[:-1]
    with pytest.raises(ValueError, match=rf"saved\['{name}'\]"):
        analyser.restore(initial_arrays | {name: invalid_array})
    with pytest.raises(ValueError, match="channel"):
        analyser.step(128)
    assert_arrays_equal(analyser.arrays(), initial_arrays)


def test_marked_segments_encode_phrases_and_replies_of_dialogue():
    env = gym.make("PredictiveAgent/TextDialogue-v0", phrases=6)
    rng = np.random.default_rng(0)
    analyser = Analyser(Dictionary(spaces.Discrete(27)), cut=False)
    segment_ends = (6, 11, 15)
    episode_codes = []
    for seed in range(120):
        letters = [env.reset(seed=seed)[0][0], *(env.step(rng.integers(27))[0][0] for _ in range(15))]
        codes = [
            analyser.step(letter, start=index == 0, end=index in segment_ends)
            for index, letter in enumerate(letters)
        ]
        episode_codes.append(tuple(codes[index] for index in segment_ends))
    phrase_codes, noise_codes, reply_codes = map(set, zip(*episode_codes[80:], strict=True))
    assert len(set(episode_codes[80:])) == len(phrase_codes - {0}) == len(reply_codes - {0}) == 6
    assert noise_codes == {0}


def test_noisy_vowels_get_distinct_codes():
    env = gym.make("PredictiveAgent/VoiceParrot-v0", length=1)
    analyser = Analyser(Dictionary(env.observation_space, longest=1))
    confusion_matrix = np.zeros((256, 9))
    for seed in range(900):
        vowel = seed % 9
        env.reset(seed=seed)
        env.step(0)
        code = analyser.step(env.step(vowel)[0], start=True)
        if seed >= 600:
            confusion_matrix[code, vowel] += 1
    assert confusion_matrix[1:].max(axis=1).sum() > 0.9 * confusion_matrix.sum()


def test_by_channel_encodes_tuple_of_channel_codes():
    rng = np.random.default_rng(0)
    encoder = ByChannel(spaces.MultiDiscrete([128, 128]), cut=False)
    results = []
    for words in zip(rng.choice(["ab", "cd"], 200), rng.choice(["ef", "gh", "ij"], 200), strict=True):
        codes = [encoder.step([ord(word[index]) for word in words], end=index == 1) for index in range(2)]
        results.append((*words, codes[1][-1]))
    assert len(set(results[120:])) == len({code for *_, code in results[120:]} - {0}) == 6


def test_by_scale_encodes_phrases_of_words():
    rng = np.random.default_rng(0)
    encoder = ByScale(LETTER_SPACE)
    vocabulary = rng.choice([word for word in english.WORDS.split() if len(word) == 4], 20, replace=False)
    phrases = rng.choice(["".join(rng.choice(vocabulary, 4)) for _ in range(100)], 1_800).tolist()
    codes = encode_words(encoder, phrases)[-100:]
    decoded_phrases = [convert_to_text(encoder.image(phrase_code)) for _, phrase_code in codes]
    decoded_words = [convert_to_text(encoder.image(word_code, level=0)) for word_code, _ in codes]
    assert np.mean(np.array(decoded_phrases) == phrases[-100:]) > 0.8
    assert np.isin(decoded_words, vocabulary).mean() > 0.8

    loaded = ByScale(LETTER_SPACE)
    loaded.restore(encoder.arrays())
    incomplete_arrays = ByScale(LETTER_SPACE).arrays()
    del incomplete_arrays["1.frames"]
    with pytest.raises(ValueError, match="frames"):
        loaded.restore(incomplete_arrays)
    assert_arrays_equal(loaded.arrays(), encoder.arrays())


@pytest.mark.parametrize("min_match_count", [2, 6])
def test_config_sets_occurrences_needed_for_a_code(min_match_count):
    config = MemoryConfig(min_match_count=min_match_count)
    encoders = [
        Analyser(Dictionary(LETTER_SPACE, config=config)),
        Analyser(Dictionary(LETTER_SPACE), config=config),
        ByScale(LETTER_SPACE, levels=1, config=config),
        ByChannel(LETTER_SPACE, config=config),
    ]
    for encoder in encoders:
        has_code = [np.any(encoder.step(7, end=True)) for _ in range(10)]
        assert has_code.index(True) == min_match_count


def test_invalid_config_is_rejected():
    with pytest.raises(ValueError, match=r"config\.max_match_count .* not 0"):
        Dictionary(LETTER_SPACE, config=MemoryConfig(max_match_count=0))
