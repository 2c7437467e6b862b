import itertools
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from clperf.measure import runner
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.job import Job, Tools
from clperf.model.pace import Pace
from clperf.programs.turns import Headway
from support import BUILD, fake_build, script, wait_for


class Application:
    def __init__(self, name, turns):
        self.name, self.turns = name, turns

    def headway(self):
        waits = self.turns.count(self.name)
        return Headway(waits, waits * 5_000_000, ended=waits == 20)

    def request(self, request):
        self.turns.append(self.name)


@pytest.mark.parametrize("seed", range(4))
def test_each_application_follows_the_other_as_often_as_itself(seed):
    turns = []
    sides = [Application(name, turns) for name in ("old", "new")]
    runner._run_to_their_ends(sides, random.Random(seed))
    followed = Counter(itertools.pairwise(turns))
    assert len(followed) == 4 and set(followed.values()) <= {9, 10}


@pytest.mark.parametrize(("kind", "holders"), [("gpu", 1), ("cpu", 0)])
def test_one_process_holds_a_gpus_driver_for_all_runs(kind, holders):
    holder = Path(script("holder", 'echo "$@" >> held', "exec cat")).absolute()
    device = Device("card", "card", "", "", kind, "0:0")
    case = Case("fake", "tuned", "float", 8)
    job = Job(fake_build().absolute(), case, device, 60, tools=Tools(manifest_runner=holder))
    Path("held").touch()
    for _ in range(3):
        assert [result.message for result in runner.in_lockstep([job, job], Pace(2))] == ["", ""]
    wait_for(lambda: Path("held").read_text().split() == ["--hold-drivers"] * holders)


def test_the_holder_has_the_driver_loaded_until_its_input_ends():
    command = [BUILD / "perf/clperf_manifest", "--hold-drivers"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as holder:
        wait_for(lambda: "libpocl" in Path(f"/proc/{holder.pid}/maps").read_text())
        assert holder.poll() is None
    assert holder.returncode == 0
