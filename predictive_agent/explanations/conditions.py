"""A tree's splits as readable conditions: the values that a feature, or a difference of two, may take."""

from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, IntArray, Record
from predictive_agent.explanations.formatting import FeatureFormatter, Value, format_value
from predictive_agent.models.layout import ACTION_INDEX_COLUMN, InputLayout
from predictive_agent.regression.model_tree import ZERO_COLUMN

ACTION_NAME = "move"


class Expression(NamedTuple):
    """What a split tests: `multiplier * x[column] - x[subtracted_column]`."""

    column: int
    multiplier: int = 1
    subtracted_column: int = ZERO_COLUMN

    @property
    def is_single_column(self) -> bool:
        return self.subtracted_column == ZERO_COLUMN

    def evaluate(self, inputs: IntArray) -> IntArray:
        return self.multiplier * inputs[:, self.column] - inputs[:, self.subtracted_column]


class Condition(NamedTuple):
    name: str
    values: list[Value]
    """The observed values that satisfy it."""
    text: str


class ColumnFormatter:
    """Names the input columns of the model's trees, and their values."""

    def __init__(self, layout: InputLayout, formatter: FeatureFormatter) -> None:
        self._layout = layout
        self._formatter = formatter

    def get_feature(self, column: int) -> Record | None:
        index = self._layout.get_feature_index(column)
        return None if index is None else self._layout.features[index]

    def get_name(self, column: int) -> str:
        if (feature := self.get_feature(column)) is not None:
            name = self._formatter.get_name(feature)
            return f"next {name}" if column >= self._layout.next_state_start else name
        action_columns = self._layout.action_columns
        if column in action_columns and len(action_columns) > 1:
            return f"{ACTION_NAME}[{action_columns.index(column)}]"
        return ACTION_NAME

    def is_discrete(self, column: int) -> bool:
        return (feature := self.get_feature(column)) is None or bool(feature["is_discrete"])

    def decode_value(self, column: int, level: int) -> Value:
        if (feature := self.get_feature(column)) is not None:
            return self._formatter.decode_value(feature, level)
        if self.get_name(column) == ACTION_NAME and column <= self._layout.action_columns[-1]:
            action = int(np.abs(self._layout.action_inputs[:, column] - level).argmin())
            return self._formatter.discretizer.names[action]
        return float(level)

    def create_condition(self, expression: Expression, is_allowed: BoolArray, levels: IntArray) -> Condition:
        """`is_allowed` marks those of the expression's sorted, observed `levels` that satisfy the condition."""
        name, values = self._decode_levels(expression, levels.tolist())
        allowed = [value for value, flag in zip(values, is_allowed, strict=True) if flag]
        excluded = [value for value, flag in zip(values, is_allowed, strict=True) if not flag]
        feature = self.get_feature(expression.column)
        is_categorical = np.append(
            self._formatter.encoder.is_categorical, [True, False]
        )  # the action, the timestep
        is_ordered = (
            feature is not None and expression.multiplier == 1 and not is_categorical[feature["channel"]]
        )
        if not expression.is_single_column and [0.0] in (allowed, excluded):
            operator = "=" if allowed == [0.0] else "≠"
            text = (
                f"{self.get_name(expression.column)} {operator} {self.get_name(expression.subtracted_column)}"
            )
        elif (
            is_ordered and min(len(allowed), len(excluded)) > 1 and np.count_nonzero(np.diff(is_allowed)) == 1
        ):
            text = (
                f"{name} ≤ {format_value(allowed[-1])}"
                if is_allowed[0]
                else f"{name} ≥ {format_value(allowed[0])}"
            )
        elif len(allowed) <= len(excluded):
            text = _format_membership(name, allowed, "=", "in")
        else:
            text = _format_membership(name, excluded, "≠", "not in")
        return Condition(name, allowed, text)

    def _decode_levels(self, expression: Expression, levels: list[int]) -> tuple[str, list[Value]]:
        column, multiplier, subtracted_column = expression
        name = self.get_name(column)
        if expression.is_single_column:
            return name, [self.decode_value(column, level) for level in levels]
        if multiplier == 1:
            return f"{name} − {self.get_name(subtracted_column)}", [float(level) for level in levels]
        # The level is action_count * value - action.
        values = [format_value(self.decode_value(column, -(-level // multiplier))) for level in levels]
        actions = [self.decode_value(ACTION_INDEX_COLUMN, -level % multiplier) for level in levels]
        return f"({name}, {ACTION_NAME})", [
            f"({value}, {action})" for value, action in zip(values, actions, strict=True)
        ]


def _format_membership(name: str, values: list[Value], single_operator: str, set_operator: str) -> str:
    members = ", ".join(map(format_value, values))
    return (
        f"{name} {single_operator} {members}" if len(values) == 1 else f"{name} {set_operator} {{{members}}}"
    )
