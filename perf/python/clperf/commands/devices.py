"""Lists the OpenCL devices. The star marks the one that --device chooses."""

import argparse

from clperf.commands import options
from clperf.model.errors import Exit
from clperf.reporters import terminal
from clperf.system import documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)


def main(args: argparse.Namespace) -> Exit:
    build = options.paths(args).open_tools()
    chosen = build.devices(args.device)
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
