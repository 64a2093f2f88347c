"""Long work reports its progress here; whoever runs it decides whether anything is shown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a piece of work of `total` units, and get the function that marks units as done."""
    display = _display.get()
    return nullcontext(lambda _done: None) if display is None else display(description, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Send the tasks opened in this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
