"""Lists the OpenCL devices. The star marks the one that --device chooses. With --card, it measures
that one for --target."""

import argparse
from pathlib import Path

from clperf.commands import options
from clperf.gpu_model import calibration
from clperf.measure.request import Request
from clperf.model.cards import Card
from clperf.model.errors import Exit
from clperf.reporters import terminal
from clperf.system import documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)
    meaning = "measure the device into this card's file, which gives its shape"
    parser.add_argument("--card", type=Path, metavar="FILE", help=meaning)


def main(args: argparse.Namespace) -> Exit:
    build = options.paths(args).open_tools()
    chosen = build.devices(args.device)
    if args.card:
        card = documents.load(Card, args.card)
        documents.save(
            calibration.measured(card, Request(options.paths(args)), chosen[0]), args.card
        )
        return Exit.FINE
    listing = build.list_devices(chosen[0].index)
    rows = [
        [
            device.index + (" *" if device in chosen else ""),
            device.name,
            device.type,
            str(device.compute_units),
            f"{device.memory_bytes / 2**30:.1f} GiB",
            "yes" if device.fp64 else "no",
            device.driver,
            device.key,
        ]
        for device in listing.devices
    ]
    terminal.table(["index", "name", "type", ">units", ">memory", "fp64", "driver", "key"], rows)
    if args.json:
        documents.save(listing, args.json)
    return Exit.FINE
