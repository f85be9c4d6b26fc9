"""A request to terminate acts as Ctrl-C does, so that a command can save its work and tidy up."""

import _thread
import signal
import sys
import threading
from typing import Any

_RETRY_SECONDS = 0.05
_received: list[signal.Signals] = []


def stop_on_signals() -> None:
    """For the whole process. A signal that the caller ignores, as `nohup` does, stays ignored."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _interrupt)
    sys.unraisablehook = _repeat_if_lost


def was_stopped() -> bool:
    """Libraries turn an interruption into other errors, above all while they are being imported."""
    return bool(_received)


def stopped_status() -> int:
    """The exit status that a shell gives to a process that the signal killed."""
    return 128 + (_received[0] if _received else signal.SIGINT)


def _interrupt(number: int, frame: Any) -> None:
    _received.append(signal.Signals(number))
    raise KeyboardInterrupt


def _repeat_if_lost(unraisable: Any) -> None:
    """Python drops an exception inside a destructor or a callback from C, of which the compiler has many."""
    if not (_received and isinstance(unraisable.exc_value, KeyboardInterrupt)):
        sys.__unraisablehook__(unraisable)
        return
    timer = threading.Timer(_RETRY_SECONDS, _thread.interrupt_main, [_received[0]])
    timer.daemon = True
    timer.start()
