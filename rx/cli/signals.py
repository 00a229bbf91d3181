"""Turns Ctrl-C, SIGTERM and a closed terminal or pipe into a clean stop."""

import os
import signal
import threading
from types import FrameType

from rx.app.attendant import Attendant, Observer
from rx.app.record import CLOSED_OUTPUT
from rx.cli.asking import PersonAtTheTerminal
from rx.cli.output.screen import out
from rx.core.events import StopRequested
from rx.core.interrupt import Interrupt

_SUMMARIES = {
    signal.SIGINT: "Stopped by Ctrl-C.",
    signal.SIGTERM: "Stopped by SIGTERM.",
    signal.SIGHUP: "The terminal closed.",
}
_WAKE = signal.SIGUSR1


def attend(observer: Observer) -> Attendant:
    interrupt, main_thread = Interrupt(), threading.get_ident()

    def on_signal(number: int, frame: FrameType | None) -> None:
        received = signal.Signals(number)
        if received == signal.SIGINT and interrupt.stop:
            os._exit(130)  # the log is as sound as after kill -9
        stop = StopRequested("interrupted", _SUMMARIES[received], received.name)
        interrupt.request(stop, cancels_call=received != signal.SIGHUP)
        interrupt.break_in()

    def wake() -> None:
        signal.pthread_kill(main_thread, _WAKE)

    def on_output_gone() -> None:
        stop = StopRequested("interrupted", "Nothing reads the output any more.", CLOSED_OUTPUT)
        interrupt.request(stop, cancels_call=False)
        wake()

    signal.signal(_WAKE, lambda number, frame: interrupt.break_in())
    for number in _SUMMARIES:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, on_signal)
    out.on_gone = on_output_gone
    return Attendant(observer, interrupt, wake, PersonAtTheTerminal())
