"""Priority for the visitor's clicks over the work that nobody is waiting for yet.

That work holds the GIL and takes a core from the browser, which makes a click several times slower.
"""

import time

from mirror_core.runtime.progress import Progress
from mirror_core.ui.state.app_state import app_state

_PRIORITY_SECONDS, _MIN_WORK_SECONDS = 0.5, 0.2


def claim_priority() -> None:
    """Pause speculative work for about as long as a page takes to compute or to draw."""
    app_state.priority_deadline = time.monotonic() + _PRIORITY_SECONDS


def pause_for_foreground(progress: Progress) -> Progress:
    """Return a callback that waits out a claimed priority, and then calls `progress`.

    Each pause is bounded and followed by some work, since a page may be waiting for the caller's
    result, and other sessions may claim priority without end.
    """
    earliest_pause = 0.0

    def wait_and_report(stage: str, done: int, total: int) -> None:
        nonlocal earliest_pause
        if earliest_pause <= time.monotonic() < app_state.priority_deadline:
            # A page claims priority when its script starts, and again when it ends.
            for _ in range(2):
                time.sleep(max(0, app_state.priority_deadline - time.monotonic()))
            earliest_pause = time.monotonic() + _MIN_WORK_SECONDS
        progress(stage, done, total)

    return wait_and_report
