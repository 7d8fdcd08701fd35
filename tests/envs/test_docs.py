import runpy
from pathlib import Path

import pytest
from PIL import Image

from predictive_agent.envs.registry import TASK_SPECS

ROOT = Path(__file__).parents[2]
BUILD_DOCS = runpy.run_path(str(ROOT / "scripts" / "build_docs.py"))
PAGE_DIRECTORY = BUILD_DOCS["OUTPUT_DIRECTORY"]


@pytest.mark.parametrize("spec", TASK_SPECS, ids=lambda spec: spec.name)
def test_the_page_is_current_and_listed(spec):
    page = (PAGE_DIRECTORY / f"{spec.name}.md").read_text(encoding="utf-8")
    assert page == BUILD_DOCS["format_page"](spec), "Run scripts/build_docs.py"
    overview = (ROOT / "docs" / "environments.md").read_text(encoding="utf-8")
    (row,) = (line for line in overview.splitlines() if line.startswith(f"| [{spec.name}]("))
    assert float(row.split("|")[-4].replace("−", "-")) == spec.reward_threshold


def test_the_directory_holds_only_the_pages_and_their_small_images():
    gif_names = {f"{name}.gif" for name in BUILD_DOCS["GIF_FRAME_COUNTS"]}
    expected = {f"{spec.name}.{suffix}" for spec in TASK_SPECS for suffix in ("md", "png")} | gif_names
    assert {path.name for path in PAGE_DIRECTORY.iterdir()} == expected
    assert max(path.stat().st_size for path in PAGE_DIRECTORY.iterdir()) < 100_000
    for name in gif_names:
        with Image.open(PAGE_DIRECTORY / name) as gif:
            assert gif.n_frames > 10
