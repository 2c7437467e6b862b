import signal
import sys

from support import ROOT, is_alive, run, wait_for

KILLED_AS_IT_STARTS_A_CHILD = """
import os, signal
from clperf.system import process

tell = process._tell_guardian

def tell_or_die(news, group=0):
    if news == "started":
        print(group, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    tell(news, group)

process._tell_guardian = tell_or_die
process.run(["sleep", "100"])
"""


def test_a_child_ends_though_its_parent_was_killed_before_it_could_tell_of_it():
    words = [sys.executable, "-c", KILLED_AS_IT_STARTS_A_CHILD]
    child = int(run(*words, cwd=ROOT / "perf/python", code=-signal.SIGKILL).stdout)
    wait_for(lambda: not is_alive(child))
