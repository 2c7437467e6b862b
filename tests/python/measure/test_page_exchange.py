import os
import random
from collections import deque
from contextlib import ExitStack

import pytest

from clperf.measure import page_exchange


class Side:
    def __init__(self):
        self.files = []

    def request(self, request):
        if request.startswith("share "):
            self.files.append(request.removeprefix("share "))


@pytest.fixture(autouse=True)
def no_files_yet(monkeypatch):
    monkeypatch.setattr(page_exchange, "_kept", deque())


def a_pairs_files():
    old, new = sides = [Side(), Side()]
    with ExitStack() as resources:
        moves = page_exchange.exchanges(sides, resources, random.Random(1))
        next(moves), next(moves)
        assert old.files == new.files[::-1]
        assert all(os.stat(file).st_size >= 64 << 20 for file in old.files)
    return old.files


def test_files_are_used_again_but_not_by_five_pairs_in_a_row():
    pairs = [a_pairs_files() for _ in range(30)]
    for first in range(25):
        assert len({file for pair in pairs[first : first + 5] for file in pair}) == 10
    assert len({file for pair in pairs for file in pair}) <= 12


def test_a_file_that_is_kept_is_cut_short():
    assert {os.stat(file).st_size for file in a_pairs_files()} == {page_exchange.MOST_KEPT_BYTES}
