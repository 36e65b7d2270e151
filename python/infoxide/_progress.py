"""Progress bars for long calls. They show on a terminal only, and vanish when done."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_HIDDEN = ContextVar("hidden", default=False)


@contextmanager
def hidden() -> Iterator[None]:
    """Show no bars on this thread."""
    token = _HIDDEN.set(True)
    try:
        yield
    finally:
        _HIDDEN.reset(token)


def bar(label: str, total: int | None = None, *, delay: float = 2.0, **options: Any) -> Any:
    """A tqdm bar on standard error, which appears after `delay` seconds."""
    disable = _HIDDEN.get() or None
    return tqdm(desc=label, total=total, delay=delay, disable=disable, leave=False, **options)


class Stages:
    """The bar of a native call, which starts again at each stage of the work."""

    def __init__(self, label: str) -> None:
        self._bar = bar(label, delay=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")

    def show(self, done: int, total: int) -> None:
        if total != self._bar.total or done < self._bar.n:
            self._bar.reset(total)
            self._bar.n = self._bar.last_print_n = self._bar.initial = done
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        self._bar.close()
