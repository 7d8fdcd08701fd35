"""`Inference`: learn links between symbols. It probes transitive inference over two links."""

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task
from predictive_agent.envs.rendering import canvas

MAX_CHAINS = 100
MAX_LINKS = 8
LINK_DISTANCES = {"links": 1, "inferences": 2}  # from the cue to the answer, for each value of `ask`
PICK_LEFT, PICK_RIGHT = range(2)
ANSWER_COLUMN = 3


def _build_questions(chains: IntArray, link_distance: int) -> IntArray:
    """Return rows of (cue, left symbol, right symbol, correct action), of shape (question_count, 4).

    `chains` has shape (chain_count, link_count + 1).
    """
    cue_chains, distractor_chains = np.nonzero(~np.eye(len(chains), dtype=np.bool_))
    cues = chains[cue_chains, :-link_distance]
    answers = chains[cue_chains, link_distance:]
    distractors = chains[distractor_chains, link_distance:]
    left_questions = np.stack([cues, answers, distractors, np.full_like(cues, PICK_LEFT)], axis=-1)
    right_questions = np.stack([cues, distractors, answers, np.full_like(cues, PICK_RIGHT)], axis=-1)
    return np.concatenate([left_questions, right_questions], dtype=np.int16).reshape(-1, 4)


@rule
def _start(state: Record, options: Record, questions: IntArray) -> None:
    state.correct_count = 0
    state.question_index = chance.below(state, len(questions))


@rule
def _advance(state: Record, options: Record, questions: IntArray, action: int) -> tuple[float, bool]:
    is_correct = action == questions[state.question_index, ANSWER_COLUMN]
    state.correct_count += int(is_correct)
    state.question_index = chance.below(state, len(questions))
    reward = 1.0 if is_correct else -1.0
    return reward, False


@rule
def _observe(state: Record, options: Record, questions: IntArray, out: IntArray) -> None:
    for channel in range(ANSWER_COLUMN):
        out[channel] = questions[state.question_index, channel]


class Inference(Task):
    """Symbols form hidden chains, A to B to C to D. Given one, pick the symbol that it leads to.

    Each question teaches one link, apart from the others. The distractor has the same position in another
    chain, so no symbol is a good choice by itself. Train on the default, and then test with
    `ask="inferences"`.

    ## Actions
    `Discrete(2)`: pick the left symbol, pick the right one.

    ## Observation
    `MultiDiscrete([40, 40, 40])`: the cue, the left symbol and the right one.

    ## Reward
    +1 for the symbol of the cue's own chain, and -1 for the other.

    ## Start
    A random question. Every step samples another.

    ## End
    Truncated at 10 steps.

    ## Arguments
    - `chains=10`: from 2 to 100.
    - `links=3`: the number of links in each chain, from 2 to 8.
    - `ask="links"`: `"inferences"` asks only for symbols two links away, such as C for A.
    - `rule_seed=0`: determines the chains.
    """

    kernel = build_kernel(_start, _advance, _observe)
    state = state_dtype(question_index=np.int32, correct_count=np.int32)
    render_fps = 1
    channel_names = ("cue", "left", "right")
    action_names = ("pick left", "pick right")

    def __init__(self, chains: int = 10, links: int = 3, ask: str = "links", rule_seed: int = 0) -> None:
        chain_count = checks.check_integer("chains", chains, 2, MAX_CHAINS)
        chain_length = checks.check_integer("links", links, 2, MAX_LINKS) + 1
        symbols = checks.create_rule_rng(rule_seed).permutation(chain_count * chain_length)
        self.chains = symbols.reshape(chain_count, chain_length)
        link_distance = LINK_DISTANCES[checks.check_choice("ask", ask, LINK_DISTANCES)]
        self.table = _build_questions(self.chains, link_distance)
        self.observation_space = spaces.MultiDiscrete([len(symbols)] * 3)
        self.action_space = spaces.Discrete(2)
        self.keys = {"a": PICK_LEFT, "d": PICK_RIGHT}

    def reference(self, state: Record) -> Policy:
        symbol_to_chain = np.argsort(self.chains, axis=None) // self.chains.shape[1]

        def select_action(observation: Array) -> int:
            cue_chain, _, right_chain = symbol_to_chain[observation]
            return PICK_RIGHT if right_chain == cue_chain else PICK_LEFT

        return select_action

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.Panel(1)
        row_count, column_count = self.chains.shape
        xs = (np.arange(column_count) + 0.5) / column_count
        ys = 0.03 + 0.94 * (np.arange(row_count) + 0.5) / row_count
        side = 0.84 / max(row_count, column_count + 1)
        highlights = dict(zip(observation.tolist(), (canvas.AMBER, canvas.BLUE, canvas.BLUE), strict=True))
        for y, chain in zip(ys, self.chains.tolist(), strict=True):
            panel.draw_line([(xs[0], y), (xs[-1], y)], canvas.DARK_GRAY, 2)
            for x, symbol in zip(xs, chain, strict=True):
                panel.draw_square(x, y, side, highlights.get(symbol, canvas.DARK_GRAY))
                text_color = canvas.BACKGROUND if symbol in highlights else canvas.GRAY
                panel.draw_text(x, y, str(symbol), 0.55 * side, text_color)
        caption = f"right answers: {state.correct_count}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))
