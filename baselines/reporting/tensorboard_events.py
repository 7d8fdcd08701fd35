"""A result's learning curve as a TensorBoard event file."""

import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.benchmark.store import get_file_stem


def write_events(result: Result, output_directory: Path) -> None:
    """Write the curve, unless it exists already. TensorBoard's relative time is then the training time."""
    log_directory = output_directory / "tensorboard" / get_file_stem(output_directory, result.run)
    if log_directory.exists():
        return
    writer = EventFileWriter(str(log_directory))
    start_time = time.time() - result.curve[-1].seconds
    for checkpoint in result.curve:
        summary = Summary(value=[Summary.Value(tag="eval/mean_reward", simple_value=checkpoint.mean_return)])
        writer.add_event(
            Event(wall_time=start_time + checkpoint.seconds, step=checkpoint.steps, summary=summary)
        )
    writer.close()
