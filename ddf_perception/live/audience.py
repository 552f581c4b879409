"""Whoever is shown the results in flight."""

from typing import Protocol

from ddf_perception.field.field_map import Reading
from ddf_perception.survey.look import Answer


class Audience(Protocol):
    """Answers come from one thread, and readings from another."""

    def wants_detections(self) -> bool: ...

    def show_answer(self, answer: Answer) -> None: ...

    def show_reading(self, reading: Reading | None) -> None:
        """None when the map has no news."""
