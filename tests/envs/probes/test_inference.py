import pytest


@pytest.mark.parametrize(("ask", "link_distance"), [("links", 1), ("inferences", 2)])
def test_questions_cover_exactly_the_pairs_at_the_link_distance(
    make_env, sample_transitions, ask, link_distance
):
    env = make_env("Inference", ask=ask)
    asked_pairs = set()
    for (cue, *choices), action, reward, _ in sample_transitions(env, 2_000):
        asked_pairs.add((cue, choices[action if reward == 1 else 1 - action]))
    chains = env.unwrapped.task.chains.tolist()
    assert asked_pairs == {
        pair for chain in chains for pair in zip(chain, chain[link_distance:], strict=False)
    }


@pytest.mark.parametrize("channels", [[0], [1], [2], [1, 2]], ids=str)
def test_the_answer_needs_both_the_cue_and_a_symbol(make_env, compute_lookup_accuracy, channels):
    questions = make_env("Inference").unwrapped.task.table
    assert compute_lookup_accuracy(map(tuple, questions[:, channels]), questions[:, 3]) == 0.5
