from predictive_agent.baselines.reporting.curves import plot_learning_curves


def test_plot_has_a_panel_per_task_and_a_color_per_agent(make_result):
    results = [
        make_result([0, 0], agent="predictive", task="A-v0"),
        make_result([0, 1], task="A-v0"),
        make_result([1, 2], task="A-v0", seed=1),
        make_result([0, 1], task="B-v0", threshold=None),
    ]
    first, second = plot_learning_curves(results).axes
    assert (first.get_title(), second.get_title()) == ("A-v0", "B-v0")
    assert [line.get_label() for line in first.lines] == ["predictive", "ppo", "threshold"]
    assert first.lines[1].get_xydata().tolist() == [[100, 0.5], [200, 1.5]]
    assert first.lines[0].get_color() != first.lines[1].get_color() == second.lines[0].get_color()
