"""The values that the observations of all speech tasks share.

An observation has an outer channel, which carries whoever is speaking; an inner channel, which carries only
the parrot, that is, the agent; and the turn.
"""

SILENCE = 0  # on either channel, and as an action
SILENCE_SYMBOL = "·"  # how text shows it
TEACHER_TURN, PARROT_TURN = range(2)
