"""Which waits would give a paused program time for free."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from clperf.system.threads import Session

TIMER_FILE = (
    "c = ctypes.CDLL(None); f = c.timerfd_create(1, 0); "
    "c.timerfd_settime(f, 0, (ctypes.c_long * 4)(0, 0, 60, 0), None); os.read(f, 8)"
)


@pytest.mark.parametrize(
    ("wait", "rests"),
    [
        ("os.read(0, 1)", True),
        ("threading.Event().wait()", True),
        ("select.select([0], [], [])", True),
        ("select.poll().poll()", True),
        ("select.epoll().poll()", True),
        ("time.sleep(60)", False),
        ("threading.Event().wait(60)", False),
        ("select.select([0], [], [], 60)", False),
        ("select.poll().poll(60000)", False),
        ("select.epoll().poll(60)", False),
        ("signal.alarm(60); signal.pause()", False),
        (TIMER_FILE, False),
        ("driver = open('/dev/zero'); select.poll().poll(60000)", True),
        ("driver = open('/dev/zero'); time.sleep(60)", False),
    ],
)
def test_only_a_wait_without_a_timer_is_rest(monkeypatch, wait, rests):
    monkeypatch.setattr("clperf.system.threads._POLLING_DRIVER", "/dev/zero")
    script = f"import ctypes, os, select, signal, threading, time; print(flush=True); {wait}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as child:
        try:
            child.stdout.readline()
            while Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2][0] != "S":
                time.sleep(0.01)
            assert Session(child.pid).comes_to_rest() == rests
        finally:
            child.kill()
