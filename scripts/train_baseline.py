"""Train a baseline: the same as `predictive-agent train --agent ppo`."""

import sys

from predictive_agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", "--agent", "ppo", *sys.argv[1:]]))
