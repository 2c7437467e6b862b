import os
import signal
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from clperf.system import process, workers
from support import is_alive, wait_for


def said_by(script):
    with closing(process.Conversation(["sh", "-c", script], 60)) as talk:
        return talk.receive()


def test_workers_wait_for_their_processes_at_once_and_answer_in_order():
    scripts = ["until [ -e mark ]; do sleep 0.01; done; echo late", "touch mark; echo early"]
    assert workers.answers(said_by, scripts, 2) == ["late", "early"]


def test_no_more_work_at_once_than_were_asked_for():
    script = "touch $$; sleep 0.05; count=$(ls | wc -l); rm $$; echo $count"
    assert max(map(int, workers.answers(said_by, [script] * 6, 2))) <= 2


def test_python_is_never_interleaved():
    shared = []

    def is_undisturbed(item):
        shared.append(item)
        time.sleep(0.02)
        found = shared[-1] == item
        said_by("echo")
        return found

    assert workers.answers(is_undisturbed, range(4), 4) == [True] * 4


def test_an_error_is_its_items_answer_and_the_others_go_on():
    half, error, quarter = workers.answers(lambda number: 1 / number, [2, 0, 4], 2)
    assert (half, type(error), quarter) == (0.5, ZeroDivisionError, 0.25)


def test_an_interruption_ends_the_processes_and_starts_no_others():
    def interrupt():
        wait_for(lambda: len(Path("started").read_text().split()) == 2)
        os.kill(os.getpid(), signal.SIGINT)

    Path("started").touch()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            workers.answers(said_by, ["echo $$ >>started; exec sleep 600"] * 3, 2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [is_alive(pid) for pid in Path("started").read_text().split()] == [False] * 2
