"""Features and their values, in the names and units of the environment."""

from predictive_agent._utils.arrays import FloatArray, Record, RecordArray
from predictive_agent.features.extraction import FIRST_ROW_LAG
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder

type Value = float | str


def format_value(value: Value) -> str:
    if isinstance(value, str):
        return value
    if not value % 1:
        return str(int(value))
    return (
        f"{value:.4g}" if abs(value) < 1_000 else f"{value:.2f}"
    )  # a large offset must not hide the differences


def format_mapping(values: dict[str, Value], max_count: int = 8) -> str:
    items = [f"{name} = {format_value(value)}" for name, value in values.items()]
    if len(items) > max_count:
        items[max_count:] = [f"and {len(items) - max_count} more"]
    return ", ".join(items)


class FeatureFormatter:
    def __init__(self, encoder: ObservationEncoder, discretizer: ActionDiscretizer) -> None:
        self.encoder = encoder
        self.discretizer = discretizer
        self._column_names = [*encoder.names, "last move", "tick"]

    def get_name(self, feature: Record) -> str:
        name = self._column_names[feature["channel"]]
        if feature["is_difference"]:
            name = f"change of {name}"
        if feature["lag"] == FIRST_ROW_LAG:
            return f"{name} at the start"
        return f"{name} {feature['lag']} back" if feature["lag"] else name

    def decode_value(self, feature: Record, level: float) -> Value:
        """Return the channel's value, or the action's name, for the feature's value `level`."""
        is_action = feature["channel"] == self.encoder.channel_count
        is_before_episode = (feature["lag"] and level == feature["low"]) or (is_action and level < 0)
        if feature["is_discrete"] and is_before_episode:
            return "none"
        if is_action:
            return self.discretizer.names[int(level)]
        if vocabulary := self.encoder.get_vocabularies().get(int(feature["channel"])):
            return vocabulary.get_text(int(level))
        if not feature["is_difference"] and not feature["min_level"] < level < feature["max_level"]:
            return "an outlier above" if level >= feature["max_level"] else "an outlier below"
        origin = 0 if feature["is_discrete"] and feature["is_difference"] else feature["origin"]
        return float(origin + feature["unit"] * level)

    def decode_state(self, features: RecordArray, levels: FloatArray) -> dict[str, Value]:
        return {
            self.get_name(feature): self.decode_value(feature, level)
            for feature, level in zip(features, levels, strict=True)
        }

    def decode_observation(self, row_values: FloatArray) -> dict[str, Value]:
        """Return the observation in a buffer row."""
        values: list[Value] = row_values.tolist()
        for channel, vocabulary in self.encoder.get_vocabularies().items():
            values[channel] = vocabulary.get_text(int(row_values[channel]))
        return dict(zip(self.encoder.names, values, strict=False))
