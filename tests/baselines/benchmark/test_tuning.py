from predictive_agent.baselines.benchmark.tuning import compute_score


def test_censored_runs_score_worse_than_successful_ones_and_rank_by_shortfall(make_result):
    scores = [compute_score(make_result(returns)) for returns in ([1, 1], [0, 1], [0, 0.9], [0, -50])]
    assert scores == sorted(set(scores))
