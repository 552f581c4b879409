"""One bad frame or a full disk must not end the survey."""

import logging
from collections.abc import Callable

from ddf_perception.errors import one_line
from ddf_perception.survey.notices import FAILURE
from ddf_perception.survey.pipeline import Pipeline

log = logging.getLogger(__name__)


def guarded(pipeline: Pipeline, step: Callable[[], bool | None]) -> bool:
    """Returns whether the step has more to do at once."""
    try:
        return bool(step())
    except Exception as error:
        log.debug("A step of the survey failed", exc_info=True)
        cause = f"{FAILURE} {type(error).__name__}"
        pipeline.notices.say(cause, f"A step failed: {one_line(error)}.")
        pipeline.intake.retry()
        return False
