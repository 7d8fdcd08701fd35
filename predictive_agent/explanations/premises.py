"""Premises of rules, and their generalisation on examples, as in C4.5's rule pruning."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, Record
from predictive_agent.explanations.conditions import ACTION_NAME, ColumnFormatter, Condition, Expression
from predictive_agent.models.layout import ACTION_INDEX_COLUMN, InputLayout
from predictive_agent.regression.model_tree import TIME_SPLIT, passes_split

type Premise = dict[Expression, BoolArray]
"""For each expression that matters, which of its observed levels are allowed."""


class Examples:
    """Transitions as tree inputs, of shape (example_count, column_count), on which premises are evaluated."""

    def __init__(self, inputs: FloatArray, layout: InputLayout, columns: ColumnFormatter) -> None:
        self.inputs = inputs.astype(np.int32)
        self._layout = layout
        self._columns = columns
        self._cache: dict[Expression, tuple[IntArray, IntArray]] = {}

    def _index_levels(self, expression: Expression) -> tuple[IntArray, IntArray]:
        """Return the expression's sorted levels, and each example's index among them."""
        if expression not in self._cache:
            self._cache[expression] = np.unique(expression.evaluate(self.inputs), return_inverse=True)
        return self._cache[expression]

    def _get_levels(self, expression: Expression) -> IntArray:
        return self._index_levels(expression)[0]

    def find_matches(self, premise: Premise, ignored: Expression | None = None) -> BoolArray:
        matches = np.ones(len(self.inputs), bool)
        for expression, is_allowed in premise.items():
            if expression != ignored:
                matches &= is_allowed[self._index_levels(expression)[1]]
        return matches

    def create_path_premise(self, path: list[tuple[Record, bool]]) -> Premise:
        premise: Premise = {}
        for node, goes_left in path:
            if node["kind"] == TIME_SPLIT:
                continue
            expression = Expression(*node[["column", "multiplier", "subtracted_column"]].tolist())
            is_allowed = np.array(
                [
                    passes_split(node, 0, -level) == goes_left
                    for level in self._get_levels(expression).tolist()
                ]
            )
            if self._columns.get_name(expression.column) == ACTION_NAME and expression.is_single_column:
                expression = Expression(ACTION_INDEX_COLUMN)  # a single component is ordered like the indices
            premise[expression] = is_allowed & premise.get(expression, True)
        return premise

    def create_example_premise(self, example: int, preferred: Premise) -> Premise:
        """Return the premise of exactly this example's action and discrete features, those in `preferred` first."""
        preferred_columns = {column for each in preferred for column in (each.column, each.subtracted_column)}
        columns = sorted(
            [ACTION_INDEX_COLUMN, *self._layout.discrete_columns],
            key=lambda column: column not in preferred_columns,
        )
        return {
            Expression(column): self._get_levels(Expression(column)) == self.inputs[example, column]
            for column in columns
        }

    def generalize_premise(self, premise: Premise, has_outcome: BoolArray, confidence: float) -> Premise:
        """Drop expressions, the last first, and then allow further values, wherever `confidence` still holds."""
        premise = dict(premise)
        for adds_values in (False, True, True):
            for expression, is_allowed in reversed(list(premise.items())):
                matches = self.find_matches(premise, ignored=expression)
                levels = self._index_levels(expression)[1][matches]
                case_counts = np.bincount(levels, minlength=len(is_allowed))
                outcome_counts = np.bincount(levels, has_outcome[matches], len(is_allowed))
                if outcome_counts[~is_allowed].sum() >= confidence * case_counts[~is_allowed].sum():
                    del premise[expression]
                elif (
                    adds_values
                    and expression.is_single_column
                    and self._columns.is_discrete(expression.column)
                ):
                    premise[expression] = is_allowed | (
                        (case_counts > 1) & (outcome_counts >= confidence * case_counts)
                    )
        return premise

    def is_simple(self, premise: Premise) -> bool:
        """Return whether `premise` tests only single columns of the action and the current state."""
        return all(each.is_single_column and each.column < self._layout.next_state_start for each in premise)

    def has_only_equalities(self, premise: Premise) -> bool:
        """Return whether every difference in `premise` only says that two columns are equal or unequal."""
        for expression, is_allowed in premise.items():
            is_zero = self._get_levels(expression) == 0
            if not (
                expression.is_single_column or (is_allowed == is_zero).all() or (is_allowed != is_zero).all()
            ):
                return False
        return True

    def create_conditions(self, premise: Premise) -> list[Condition]:
        return [
            self._columns.create_condition(each, premise[each], self._get_levels(each))
            for each in sorted(premise)
        ]
