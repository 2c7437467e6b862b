"""Runs perf.py without the second that Python takes to import it and its libraries.

A server imports everything once, and forks a fresh copy of itself for each command.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Python reads these when it starts, so a test that sets one needs a Python of its own.
READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "MPL", "HOME", "XDG_")
LAZY_IMPORTS = ("filelock", "PIL.Image", "rich.progress", "scipy.stats")
IMPATIENT = "WARM_COMMAND_IMPATIENT"


def _start_settings():
    return {name: value for name, value in os.environ.items() if name.startswith(READ_AT_START)}


_USUAL = _start_settings()


def suits():
    return _start_settings() == _USUAL


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, __file__], text=True, cwd=ROOT, **pipes)
    atexit.register(server.communicate)
    return server


def run(words, cwd="."):
    """As `subprocess.run` would."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        request = [words, os.path.abspath(cwd), dict(os.environ), out.name, err.name]
        print(json.dumps(request), file=_server().stdin, flush=True)
        code = int(_server().stdout.readline())
        return subprocess.CompletedProcess(words, code, out.read(), err.read())


def _shorten_waits():
    from clperf.drafting import writing
    from clperf.measure import drift_search

    drift_search.Patience = functools.partial(drift_search.Patience, sleep=lambda _: None)
    writing.LEAST_TRIAL_SECONDS = 1


def _prepare_readers():
    """cattrs generates the code for each kind of document when it first meets one."""
    from clperf.manifests.model import Manifest
    from clperf.model.errors import UsageError
    from clperf.model.results import ResultFile
    from clperf.store.baselines import BaselineFile
    from clperf.system import documents

    for kind in (BaselineFile, Manifest, ResultFile):
        with contextlib.suppress(UsageError):
            documents.decode(kind, {}, "", versioned=False)


def _become_command(words, cwd, environment, out, err):
    from clperf.commands import cli
    from clperf.measure import stall_search

    # Stalls of whole processes are tested on runs that are made up.
    stall_search.LONE_RUNS = 0
    if IMPATIENT in environment:
        _shorten_waits()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in enumerate([os.devnull, out, err]):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), stream)
    sys.argv = [str(ROOT / "perf.py"), *words]
    try:
        code = cli.main()
    except SystemExit as leaving:
        code = leaving.code
    # Taking all those libraries apart again would cost a good part of what was saved.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _serve():
    sys.path[0] = str(ROOT / "perf/python")
    modules = pkgutil.walk_packages([f"{sys.path[0]}/clperf"], "clperf.")
    for name in [*LAZY_IMPORTS, *(module.name for module in modules)]:
        importlib.import_module(name)
    _prepare_readers()
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _become_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
