"""Stops a goal from outside, whether it is running or has left a command behind."""

import time

from rx.app.attendant import Attendant
from rx.app.config.layers import Config
from rx.app.driver import Driver
from rx.app.following import wait_for_writer
from rx.app.home import Home
from rx.app.leftovers import end_leftovers
from rx.app.options import Options
from rx.app.resuming import load_goal
from rx.core.errors import GoalBusy
from rx.core.events import GoalResumed, StopRequested

STOP = StopRequested("interrupted", "Stopped by `rx stop`.", "rx stop")
_PATIENCE_S = 30


def stop_goal(home: Home, goal: str, attendant: Attendant) -> bool:
    """True if there was anything to stop. Returns once the goal's commands have ended."""
    asked, deadline = False, time.monotonic() + _PATIENCE_S
    while True:
        try:
            with home.store.lock(goal):
                return wind_down(home, goal, attendant, asked) or asked
        except GoalBusy as error:
            if time.monotonic() > deadline:
                raise GoalBusy(
                    f"Process {home.store.writer(goal)} has not stopped goal {goal} after "
                    f"{_PATIENCE_S} s. It may be suspended: resume it with `fg`, or end it."
                ) from error
        # A runner that was just starting drops earlier stops, so ask again if ours has gone.
        if all(letter != STOP for _, letter in home.store.inbox(goal)):
            home.store.post(goal, STOP)
        asked = True
        wait_for_writer(home, goal, timeout_s=1)


def wind_down(home: Home, goal: str, attendant: Attendant, asked: bool = False) -> bool:
    """The caller holds the goal's lock."""
    record = load_goal(home, goal, attendant)
    # A call that is running, or waits for approval, is cancelled; else there is nothing to log.
    if record.state.stopped and not record.open_states:
        if not asked:
            end_leftovers(home, goal, record.settings.options, record.place, attendant.observer.say)
        return False
    attendant.interrupt.request(STOP)
    driver = Driver(home, goal, record, Config(), attendant)
    driver.drive(GoalResumed(), record.settings, Options(), ())
    return True
