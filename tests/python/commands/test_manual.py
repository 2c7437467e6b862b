"""The manual's first page works as it is written, and its links lead somewhere."""

import os
import re
import shlex
from pathlib import Path

import pytest

from clperf import __version__
from support import PERF_PY, ROOT, perf, run, script, workload

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_commands_of_the_first_page_do_what_it_shows(on_cpu):
    page = (ROOT / "docs/first-gate.md").read_text()
    Path("scale.cl").write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    script("bin/clperf", f'exec {shlex.join(PERF_PY)} "$@"')
    environment = os.environ | {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.S))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", session, re.M)
    assert sum(command.startswith("clperf check") for command, _, _ in steps) == 3
    for command, shown, code in steps:
        done = run("sh", "-c", command, code=int(code or 0), env=environment)
        if code:
            assert done.stdout.splitlines()[-1] == shown.splitlines()[-1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_index_lists_every_page():
    index = (ROOT / "docs/index.md").read_text()
    assert [p.name for p in ROOT.glob("docs/*.md") if f"({p.name})" not in index] == ["index.md"]


def test_the_command_and_the_executables_give_one_version():
    assert (
        perf("--version").stdout
        == workload("saxpy", "--version").stdout
        == f"clperf {__version__}\n"
    )
