import itertools
import random
from collections import Counter

import pytest

from clperf.measure import runner
from clperf.programs.program import Headway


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
