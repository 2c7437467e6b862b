"""The files of the cards that `--target` can name."""

import functools
from pathlib import Path

from clperf.model.cards import Card, Target, Wait, Work
from clperf.model.devices import Device, slug
from clperf.model.errors import UsageError
from clperf.system import documents, toml_files
from clperf.system.home import HOME

FOLDER = HOME / "data" / "cards"
NO_TARGET = "none"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.json"))}


@functools.cache
def load(path: Path) -> Card:
    card = documents.load(Card, path)
    lacking = [each for each in Work if card.work_ns.get(each, 0) <= 0]
    if lacking or any(card.wait_ns.get(each, 0) <= 0 for each in Wait):
        raise UsageError(f"{path} lacks measurements; run `clperf devices --card {path}` on it")
    return card


def target(word: str, folder: Path = Path()) -> Target:
    """`word` is a shipped card's name or key, or the path of a file from `folder`."""
    if (path := folder / word).is_file():
        return Target(str(path.absolute()), load(path))
    known = [Target(name, load(path)) for name, path in shipped().items()]
    for each in (each for each in known if slug(word) in (each.name, each.key)):
        return each
    advice = toml_files.suggestion(slug(word), list(shipped()))
    raise UsageError(f'the target "{word}" is neither a known card nor a file; {advice}')


def target_if_any(word: str, folder: Path = Path()) -> Target | None:
    """For what a user has written, which may turn the target off."""
    return None if word.lower() == NO_TARGET else target(word, folder)


def of_device(device: Device) -> Card | None:
    return next((card for card in map(load, shipped().values()) if card.name == device.name), None)
