"""Waiting for a search: showing its progress, and stopping it at Ctrl-C.

The library is called on another thread. An exception can't pass through its callback, so the caller's own thread must
be free to take a KeyboardInterrupt."""

import shutil
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TextIO, TypeVar

from ._library import Watcher

T = TypeVar("T")
REDRAW_S = 0.1


@dataclass(frozen=True)
class Progress:
    problem: str
    trials: int
    failed: int
    best_ms: float  # 0 until it is known
    default_ms: float
    left_ms: float  # negative until there is an estimate

    def __str__(self) -> str:
        minutes, seconds = divmod(round(self.left_ms / 1000), 60)
        parts = [
            f"{self.trials} trial{'' if self.trials == 1 else 's'}",
            f"{minutes}:{seconds:02} left" if self.left_ms >= 0 else "",
            f"best {self.best_ms:.4g} ms" if self.best_ms else "",
            f"{self.failed} failed" if self.failed else "",
        ]
        return " | ".join(filter(None, parts))


Observer = bool | Callable[[Progress], object] | None


class _Search(threading.Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(name="kjit")
        self._work = work
        self.outcome: Future[Any] = Future()
        self.progress: Progress | None = None
        self.must_stop = False

    def run(self) -> None:
        try:
            self.outcome.set_result(self._work())
        except Exception as error:
            self.outcome.set_exception(error)


def _note_progress(_: object, told: Any) -> bool:
    search, raw = threading.current_thread(), told.contents
    assert isinstance(search, _Search)
    problem = raw.problem.decode(errors="replace")
    search.progress = Progress(problem, raw.trials, raw.failed, raw.best_ms, raw.default_ms, raw.left_ms)
    return search.must_stop


WATCHER = Watcher(_note_progress)


class _Line:
    """One line that is drawn over. A notebook knows a carriage return, but no escape that erases."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._width = stream, 0

    def draw(self, what: object) -> None:
        text = str(what)[: shutil.get_terminal_size().columns - 1]
        if self._stream and (text or self._width):
            print(f"\r{text:{self._width}}", end="" if text else "\r", file=self._stream, flush=True)
            self._width = len(text)


def _screen(is_wanted: Observer) -> TextIO | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if is_wanted is False or callable(is_wanted):
        return None
    if hasattr(shell, "kernel"):
        return sys.stdout  # a notebook shows standard error in red
    return sys.stderr if is_wanted or (sys.stderr and sys.stderr.isatty()) else None


def watched(work: Callable[[], T], observer: Observer, after_search: Callable[[], None]) -> T:
    """Does `work`, which may search. Any exception here, the observer's too, stops the search before it goes on up."""
    search, line = _Search(work), _Line(_screen(observer))
    show = observer if callable(observer) else line.draw
    try:
        search.start()
        while not wait([search.outcome], REDRAW_S).done:
            if search.progress:
                show(search.progress)
    finally:
        search.must_stop = True
        if search.is_alive():
            wait([search.outcome])
        line.draw("")
        if search.progress:
            after_search()
    result: T = search.outcome.result()
    return result
