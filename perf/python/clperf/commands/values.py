"""The kinds of value that options take, as argparse's `type`."""

import argparse
import math
import re
from collections.abc import Callable
from pathlib import Path

from clperf.model.errors import UsageError
from clperf.system import extras, files


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and len(text) < 20 and int(text) >= least):
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least} up')
        return int(text)

    return parse


def amount_of(unit: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 < value <= 1e6:
            raise argparse.ArgumentTypeError(f'"{text}" is not a number of {unit} from 0 to 1e6')
        return value

    return parse


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).absolute()


def assignment(text: str) -> str:
    if not re.match(r"[-\w.:+]+=", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return text


def output_file(text: str) -> Path:
    path = Path("/dev/stdout" if text == "-" else text)
    files.require_writable(path)
    return path


def plot_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise UsageError(f"cannot plot to {text}: name a .png, .svg, .pdf or .jpg file")
    extras.require("matplotlib")
    return output_file(text)
