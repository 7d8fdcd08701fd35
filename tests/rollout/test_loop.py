from predictive_agent import PredictiveAgent


def test_learn_takes_the_exact_step_count_unless_a_callback_stops_it(make_corridor):
    agent = PredictiveAgent(make_corridor(), seed=0)
    returns = []
    agent.learn(137, callback=lambda _, episode_return: returns.append(episode_return))
    assert agent.steps == len(returns) == len(agent.learner.buffer.get_rows().find_transitions()) == 137
    assert set(returns) <= {None, 0, 1}
    assert agent.learn(500, callback=lambda agent, _: agent.steps < 150).steps == 150


def test_episode_abandoned_by_a_callback_is_replaced(make_corridor):
    agent = PredictiveAgent(make_corridor(length=50), seed=0)
    agent.learn(9, callback=lambda agent, _: agent.steps != 4 or bool(agent.remember([])))
    episode_steps = agent.learner.buffer.get_rows().metadata["episode_step"]
    assert episode_steps.tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5]
