"""Write a page for each environment into docs/environments/, from its task's docstring and the registry."""

import argparse
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
from PIL import Image

from predictive_agent.envs import reference_policy
from predictive_agent.envs.registry import TASK_SPECS, TaskSpec
from predictive_agent.envs.rendering.gif import encode_gif, quantize_colors

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "environments"
SEED = 3
SCREENSHOT_STEP = 6
GIF_FRAME_COUNTS = {"PickAndBasket": 64, "Pursuit": 62, "TextParrot": 27, "FoveaShapes": 20}  # at most


def format_page(spec: TaskSpec) -> str:
    env: Any = gym.make(spec.id)
    introduction, _, sections = (inspect.getdoc(env.unwrapped.task) or "").partition("\n## ")
    lines = [f"# {spec.name}", "", f"![{spec.name}]({spec.name}.png)", ""]
    if spec.kwargs:
        lines += [_format_variant_note(spec), ""]
    lines += [introduction, *_format_property_table(spec, env), ""]
    lines += [f"## {sections}", "", "[All environments](../environments.md)", ""]
    return "\n".join(lines)


def _format_variant_note(spec: TaskSpec) -> str:
    base_name = next(other.name for other in TASK_SPECS if other.entry_point == spec.entry_point)
    arguments = ", ".join(f"`{name}={_format_literal(value)}`" for name, value in spec.kwargs.items())
    return (
        f"This is [{base_name}]({base_name}.md) with {arguments}. The table is for this variant. The text "
        "describes the defaults, and [Arguments](#arguments) says what these settings change."
    )


def _format_literal(value: object) -> str:
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _format_property_table(spec: TaskSpec, env: gym.Env[Any, Any]) -> list[str]:
    action_names = env.metadata["action_names"]
    key_bindings = (
        f"`{'space' if key == ' ' else key}` {action_names[action_index]}"
        for key, action_index in env.metadata["keys"].items()
    )
    properties = {
        "Id": f"`{spec.id}`",
        "Observation space": f"`{' '.join(str(env.observation_space).split())}`",
        "Action space": f"`{env.action_space}`",
        "Time limit": spec.max_episode_steps or "none",
        "Reward threshold": f"{spec.reward_threshold:g}",
        "Keys": ", ".join(key_bindings),
    }
    return ["| | |", "| --- | --- |", *(f"| {name} | {value} |" for name, value in properties.items())]


def iterate_frames(spec: TaskSpec) -> Iterator[tuple[Image.Image, bool]]:
    """Run the reference policy indefinitely. Yield each frame, and whether it is the last of its episode."""
    env: Any = gym.make(spec.id, render_mode="rgb_array")
    observation, _ = env.reset(seed=SEED)
    while True:
        policy = reference_policy(env)
        done = False
        while not done:
            yield Image.fromarray(env.render()), False
            observation, _, terminated, truncated, _ = env.step(policy(observation))
            done = terminated or truncated
        yield Image.fromarray(env.render()), True
        observation, _ = env.reset()


def save_screenshot(spec: TaskSpec) -> None:
    for step, (image, is_final) in enumerate(iterate_frames(spec)):
        if is_final or step == SCREENSHOT_STEP:
            quantize_colors(image).save(OUTPUT_DIRECTORY / f"{spec.name}.png", optimize=True)
            return


def save_gif(spec: TaskSpec) -> None:
    """Save the first frames. If they include a whole episode, drop the incomplete one at the end."""
    frames = list(itertools.islice(iterate_frames(spec), GIF_FRAME_COUNTS[spec.name]))
    if final_indices := [index for index, (_, is_final) in enumerate(frames) if is_final]:
        frames = frames[: final_indices[-1] + 1]
    fps = gym.make(spec.id).metadata["render_fps"]
    (OUTPUT_DIRECTORY / f"{spec.name}.gif").write_bytes(encode_gif(frames, fps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pictures", action="store_true", help="also regenerate the screenshots and the GIFs"
    )
    arguments = parser.parse_args()
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for spec in TASK_SPECS:
        (OUTPUT_DIRECTORY / f"{spec.name}.md").write_text(format_page(spec), encoding="utf-8", newline="\n")
        if arguments.pictures:
            save_screenshot(spec)
            if spec.name in GIF_FRAME_COUNTS:
                save_gif(spec)


if __name__ == "__main__":
    main()
