"""Compare agents: the same as `predictive-agent compare`."""

import sys

from predictive_agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
