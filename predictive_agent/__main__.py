"""`python -m predictive_agent` is the `predictive-agent` command."""

import sys

from predictive_agent.cli import main

if __name__ == "__main__":
    sys.exit(main())
