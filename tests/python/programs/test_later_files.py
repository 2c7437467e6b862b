"""A revision sees what git does not track, and nothing that a later commit added."""

from pathlib import Path

from clperf.programs import later_files
from clperf.system import files
from support import run


def test_what_is_hidden():
    tracked = ["old.py", "new.conf", "debug/deep/.gitkeep", "data/.gitkeep"]
    for name in [*tracked, "data/input", "__pycache__/old.pyc", "../then/old.py"]:
        Path("now", name).parent.mkdir(parents=True, exist_ok=True)
        Path("now", name).touch()
    Path("then", files.COPY_MARK).touch()
    run("git", "init", "-q", cwd="now")
    run("git", "add", *tracked, cwd="now")
    hidden = later_files.hidden_from(now := str(Path("now").resolve()), str(Path("then").resolve()))
    assert {path.removeprefix(f"{now}/") for path in hidden[1:]} == {
        *["new.conf", "debug", "debug/deep", "debug/deep/.gitkeep", "data/.gitkeep", "__pycache__"]
    }
