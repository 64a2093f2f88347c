"""Logs as one JSON object a line, on standard error. They name routes and errors' kinds, and never a payment."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec

from payweir.payments import mask_cards

_LOGGERS = ("payweir", "uvicorn", "asyncio")


class _AsJson(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": mask_cards(record.getMessage().partition("\n")[0]),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):  # its own words might quote a payment
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "trace": [f"{at.filename}:{at.lineno}" for at in frames]}
        return msgspec.json.encode(line).decode()


@contextmanager
def structured_logs() -> Iterator[None]:
    """Add fields to a line with `extra={"facts": {...}}`."""
    handler = logging.StreamHandler()
    handler.setFormatter(_AsJson())
    earlier = {logger: logger.handlers for logger in map(logging.getLogger, _LOGGERS)}
    for logger in earlier:
        logger.handlers = [handler]
    try:
        yield
    finally:
        for logger, handlers in earlier.items():
            logger.handlers = handlers
