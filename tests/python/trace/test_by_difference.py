"""Random file operations have the same outcomes under the gate as without it.

FILE_OPERATIONS sets how many each project gets; the default suits the suite.
"""

import os
import sys
from pathlib import Path

import pytest

from support import ROOT, run

PROJECTS, COUNT = 8, os.environ.get("FILE_OPERATIONS", 300)
# Without its capabilities, root is held to the modes of its files like anyone else.
RIGHTS = {"the user's": []}
if os.geteuid() == 0:
    RIGHTS["an ordinary user's"] = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


@pytest.fixture(params=RIGHTS)
def holds(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "perf/python"))
    program = [*RIGHTS[request.param], sys.executable, Path(__file__).with_name("differences.py")]
    return lambda name: run(*program, name, PROJECTS, COUNT).returncode == 0


def test_a_program_sees_its_changes_as_if_they_were_real(holds):
    assert holds("as_if_real")


def test_the_old_code_sees_the_project_as_it_was(holds):
    assert holds("as_it_was")
