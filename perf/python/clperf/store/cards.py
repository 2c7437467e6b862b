"""The files of the cards that `--target` can name."""

from pathlib import Path

from clperf.model.cards import Card, Wait, Work
from clperf.model.errors import UsageError
from clperf.system import documents, toml_files
from clperf.system.home import HOME

FOLDER = HOME / "data" / "cards"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.json"))}


def find(target: str, folder: Path = Path()) -> Path:
    """`target` is a shipped card's name, or the path of a file from `folder`."""
    name = "-".join(target.lower().replace("_", " ").split())
    if name in shipped():
        return shipped()[name]
    if (folder / target).is_file():
        return (folder / target).absolute()
    advice = toml_files.suggestion(name, list(shipped()))
    raise UsageError(f'the target "{target}" is neither a known card nor a file; {advice}')


def load(path: Path) -> Card:
    card = documents.load(Card, path)
    lacking = [each for each in Work if card.work_ns.get(each, 0) <= 0]
    if lacking or any(card.wait_ns.get(each, 0) <= 0 for each in Wait):
        raise UsageError(f"{path} lacks measurements; run `clperf devices --card {path}` on it")
    return card


def for_device_name(name: str) -> Path | None:
    """The shipped card that a driver calls so."""
    return next((p for p in shipped().values() if load(p).name.lower() == name.lower()), None)
