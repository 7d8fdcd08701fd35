"""The exit statuses of the command."""

from enum import IntEnum


class ExitStatus(IntEnum):
    SUCCESS = 0
    RUN_FAILED = 1
    USAGE_ERROR = 2
    INTERRUPTED = 130  # the shell's status for SIGINT
