"""`predictive-agent chat`."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from predictive_agent.baselines.benchmark.directories import RUNS_DIRECTORY, open_output_directory
from predictive_agent.baselines.errors import UsageError
from predictive_agent.cli.exit_status import ExitStatus
from predictive_agent.cli.parrot import LESSONS_FILE, Parrot

GREETING = """\
Type words in any alphabet. The parrot answers, then rehearses what it has heard.
+ praises its answer, and - scolds it. Ctrl-D leaves. The first answer can take a minute, to compile."""
INVALID_CATEGORIES = ("Cc", "Cs")  # Unicode's control characters, and the surrogates of undecodable bytes


@dataclass(frozen=True)
class ChatCommand:
    """Teach the parrot to repeat your words, and praise or scold it. It keeps what it has learned."""

    directory: Annotated[Positional[Path], arg(name="folder")] = RUNS_DIRECTORY / "parrot"
    """The directory in which the parrot is saved. A new or empty one starts a new parrot."""

    def run(self) -> ExitStatus:
        with open_output_directory(self.directory, "parrot", resume_files=(LESSONS_FILE,)):
            return self._run_dialogue(Parrot(self.directory))

    def _run_dialogue(self, parrot: Parrot) -> ExitStatus:
        print(GREETING)
        print(
            f"The parrot in {self.directory} has heard {len(parrot.lessons.target_replies):,} different words."
        )
        while True:
            try:
                _handle_line(parrot, input("you:    "))
            except (UsageError, UnicodeDecodeError) as error:
                print(error)
            except EOFError:
                print()
                return ExitStatus.SUCCESS


def _handle_line(parrot: Parrot, line: str) -> None:
    # NFC makes an accented letter one symbol, however it was typed.
    words = unicodedata.normalize("NFC", line.lower()).split()
    if not words:
        return
    if any(unicodedata.category(letter) in INVALID_CATEGORIES for letter in "".join(words)):
        raise UsageError(f"The line {line!r} holds control codes or bytes that are not text.")
    if words == ["+"]:
        parrot.apply_feedback(is_positive=True)
        print("The parrot preens.", flush=True)
    elif words == ["-"]:
        parrot.apply_feedback(is_positive=False)
        print("The parrot ducks.", flush=True)
    else:
        print(f"parrot: {parrot.answer_words(words)}", flush=True)
    parrot.train_on_recent_words()
    parrot.save()
