"""Train the predictive agent: the same as `predictive-agent train`."""

import sys

from predictive_agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
