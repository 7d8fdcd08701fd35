import gymnasium as gym
import numpy as np
import pytest

from predictive_agent.envs import reference_policy

minari = pytest.importorskip("minari")
moviepy = pytest.importorskip("moviepy")


def test_record_video_writes_the_frames(make_env, tmp_path):
    env = gym.wrappers.RecordVideo(
        make_env("Pursuit", render_mode="rgb_array", max_episode_steps=9), str(tmp_path / "videos")
    )
    env.reset(seed=0)
    first_frame = env.render()
    for _ in range(9):
        env.step(0)
    env.close()
    with moviepy.VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        assert clip.duration == pytest.approx(1, abs=0.15)
        assert np.abs(clip.get_frame(0) - first_frame.astype(float)).mean() < 3


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
@pytest.mark.parametrize(
    "name", ["PickAndBasket", "TextParrot", "FoveaShapes", "VoiceParrot", "Duet", "BugWorld"]
)
def test_a_minari_dataset_replays_in_its_recovered_environment(
    make_env, evaluate_mean_return, tmp_path, monkeypatch, name
):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collector = minari.DataCollector(make_env(name, max_episode_steps=30), record_infos=True)
    recorded_return = evaluate_mean_return(collector, 2, reference_policy)
    collector.create_dataset("own/reference-v0")
    dataset = minari.load_dataset("own/reference-v0")
    assert np.mean([episode.rewards.sum() for episode in dataset]) == pytest.approx(recorded_return)
    env = dataset.recover_environment()
    episode = dataset[1]
    replayed = [env.reset(seed=1)[0], *(env.step(action)[0] for action in episode.actions)]
    assert np.array_equal(replayed, episode.observations)
