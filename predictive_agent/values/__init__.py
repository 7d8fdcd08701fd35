"""The value estimators, their table, and the choice among them."""
