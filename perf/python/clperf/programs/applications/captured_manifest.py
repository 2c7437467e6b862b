"""Writes a launch that the layer has saved as a manifest, with its memory in .npy files."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.manifests import declarations, images
from clperf.manifests.cl_types import ClType, is_built_in
from clperf.model.errors import UsageError
from clperf.programs.ledger import Entry, as_bytes, as_text

Table = dict[str, object]

# From CL/cl.h.
_LOCAL, _PRIVATE, _PIPE = 0x119C, 0x119E, 8
_BYTE = ClType("uchar", 1)
NOTHING_WRITTEN = (
    "the launch changed no memory, so the capture checks nothing; try another --launch"
)


def _named(table: Mapping[str, Any], value: int, what: str) -> str:
    for name, entry in table.items():
        if value == (entry[0] if isinstance(entry, tuple) else entry):
            return name
    raise UsageError(f"a manifest has no name for its {what}, {value:#x}")


def _lines(table: Table) -> Iterator[str]:
    return (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items())


def _sharing(arguments: list[Entry]) -> list[list[Entry]]:
    """The arguments that have memory, in groups whose memory overlaps."""
    groups: list[list[Entry]] = []
    end = (0, 0)
    with_memory = (each for each in arguments if "within" in each)
    for each in sorted(with_memory, key=lambda each: (each["within"], each["offset"])):
        if (each["within"], each["offset"]) >= end:
            groups.append([])
        groups[-1].append(each)
        end = max(end, (each["within"], each["offset"] + each["memory_bytes"]))
    return groups


@dataclass
class _Writer:
    kernel: str
    source: str
    options: str
    saved: Path
    folder: Path
    tables: dict[str, Table] = field(default_factory=dict)

    def _plain_type(self, argument: Entry) -> ClType | None:
        name = argument["type"].rstrip("* ")
        if is_built_in(name):
            return ClType.parse(name)
        meaning = self._meaning(name)
        return meaning.plain if meaning else None

    def _meaning(self, name: str) -> declarations.Meaning | None:
        try:
            return declarations.meaning_of(name, self.source, self.options)
        except UsageError:
            return None

    def _element(self, argument: Entry) -> ClType:
        """A struct of one type of number is held as those, and so keeps their tolerance."""
        if plain := self._plain_type(argument):
            return ClType(plain.scalar, 1) if plain.lanes == 3 else plain
        meaning = self._meaning(argument["type"].rstrip("* "))
        scalars = (
            {each.scalar for each in meaning.struct.fields} if meaning and meaning.struct else {}
        )
        return ClType(next(iter(scalars)), 1) if len(scalars) == 1 else _BYTE

    def _scalar(self, argument: Entry) -> Table:
        data, kind = as_bytes(argument["value"]), self._plain_type(argument)
        if kind and kind.bytes == len(data):
            lanes = np.frombuffer(data, kind.dtype)[: kind.lanes]
            if np.isfinite(lanes).all() and (kind.scalar != "ulong" or lanes.max() < 2**63):
                values = [float(str(lane)) if kind.is_float else int(lane) for lane in lanes]
                return {"scalar": kind.name, "value": values if kind.lanes > 1 else values[0]}
        return {"scalar": kind.name if kind else argument["type"], "bytes": data.hex()}

    def _assembled(self, group: list[Entry], moment: str, unit: int) -> NDArray[np.uint8]:
        start = group[0]["offset"]
        size = max(each["offset"] + each["memory_bytes"] for each in group) - start
        if len(group) == 1 and size % unit == 0:
            return np.memmap(self.saved / f"{group[0]['index']}.{moment}", np.uint8, "r")
        whole = np.zeros(-(-size // unit) * unit, np.uint8)
        for each in group:
            part = np.fromfile(self.saved / f"{each['index']}.{moment}", np.uint8)
            whole[each["offset"] - start :][: part.size] = part
        return whole

    def _contents(self, name: str, group: list[Entry], kind: ClType, shape: list[int]) -> Table:
        """`shape` may have -1, for as many as there are."""
        before, after = (
            self._assembled(group, moment, kind.bytes) for moment in ("before", "after")
        )
        table: Table = {} if "region" in group[0] else {"count": before.size // kind.bytes}
        keys = {"init": before} | ({} if np.array_equal(before, after) else {"expect": after})
        for key, data in keys.items():
            table[key] = file = f"{self.kernel}.{name}.{'before' if key == 'init' else 'after'}.npy"
            lanes = [kind.lanes] if kind.lanes > 1 else []
            np.save(self.folder / file, data.view(kind.dtype).reshape(shape + lanes))
        return table

    def _image(self, argument: Entry) -> Table:
        kind = _named(images.KINDS, argument["memory_type"], "kind of image")
        order = _named(images.ORDERS, argument["channel_order"], "order of channels")
        channel = _named(images.CHANNELS, argument["channel_type"], "type of channel")
        shape = argument["region"][: images.KINDS[kind][1]][::-1]
        contents = self._contents(
            argument["name"], [argument], images.pixel_type(order, channel), shape
        )
        return {"image": kind, "shape": shape, "order": order, "channel": channel, **contents}

    def add_memory(self, group: list[Entry]) -> None:
        """Gives each argument of the group the name of what is to be passed for it."""
        first, keys = group[0], ("offset", "memory_bytes", "memory_type", "region", "channel_type")
        alike = all(each.get(key) == first.get(key) for each in group for key in keys)
        if any("region" in each for each in group):
            if not alike:
                names = " and ".join(each["name"] for each in group)
                raise UsageError(f"{names} share their memory, and one of them is an image")
            self.tables[first["name"]] = self._image(first)
        elif alike and len({self._element(each) for each in group}) == 1:
            kind = self._element(first)
            contents = self._contents(first["name"], [first], kind, [-1])
            self.tables[first["name"]] = {"buffer": kind.name, **contents}
        else:
            self._add_overlapping(group)
            return
        for each in group:
            each["passed"] = first["name"]

    def _add_overlapping(self, group: list[Entry]) -> None:
        whole, scalars = f"{group[0]['name']}_whole", {self._element(e).scalar for e in group}
        kind = ClType(next(iter(scalars)), 1) if len(scalars) == 1 else _BYTE
        self.tables[whole] = {"buffer": kind.name, **self._contents(whole, group, kind, [-1])}
        for each in group:
            own = ClType(self._element(each).scalar, 1)
            self.tables[each["name"]] = {
                "buffer": own.name,
                "count": each["memory_bytes"] // own.bytes,
                "within": whole,
                "start": each["offset"] - group[0]["offset"],
            }

    def other(self, argument: Entry) -> Table:
        if argument["qualifiers"] & _PIPE or argument["type"] == "queue_t":
            raise UsageError(
                f"{argument['name']} is a pipe or a queue, which a manifest cannot give"
            )
        if "sampler" in argument:
            normalized, addressing, filtering = argument["sampler"]
            return {
                "sampler": _named(images.ADDRESSING, addressing, "addressing mode"),
                "filter": _named(images.FILTERS, filtering, "filter"),
                "normalized": bool(normalized),
            }
        if argument["space"] == _PRIVATE:
            return self._scalar(argument)
        kind = self._plain_type(argument) or self._element(argument)
        if argument["space"] == _LOCAL:
            return {"local": kind.name, "count": -(-argument["bytes"] // kind.bytes)}
        return {"buffer": kind.name, "count": 0}


def write(
    launch: Entry, source: bytes, options: str, saved: Path, folder: Path, origin: str
) -> list[str]:
    """Returns what there is to say of it."""
    kernel = as_text(launch["captured"])
    arguments = [each | {"index": index} for index, each in enumerate(launch["arguments"])]
    writer = _Writer(kernel, source.decode(errors="replace"), options, saved, folder)
    try:
        if not all(each["space"] and each["name"] for each in arguments):
            raise UsageError("the driver does not tell what its arguments are")
        for group in _sharing(arguments):
            writer.add_memory(group)
        writer.tables |= {e["name"]: writer.other(e) for e in arguments if "within" not in e}
    except UsageError as error:
        raise UsageError(f"cannot capture {kernel}: {error}") from None

    passed = [each.get("passed", each["name"]) for each in arguments]
    names = list(dict.fromkeys([*passed, *writer.tables]))
    checks = any("expect" in table for table in writer.tables.values())
    items = math.prod(launch["global"])
    top: Table = {"source": f"{kernel}.cl", "kernel": kernel, "options": options}
    top |= {"sizes": [items], "items": items, "global": launch["global"], "local": launch["local"]}
    top |= {"offset": launch["offset"]} if any(launch["offset"]) else {}
    top = {key: value for key, value in top.items() if value} | (
        {} if checks else {"verify": False}
    )
    lines = [f"# {origin}. The .npy files hold the program's own data.", *_lines(top)]
    for name in names:
        lines += ["", "[[args]]", *_lines({"name": name, **writer.tables[name]})]
    if names != passed:
        lines += ["", "[[steps]]", *_lines({"args": passed})]
    (folder / f"{kernel}.cl").write_bytes(source)
    (folder / f"{kernel}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [] if checks else [NOTHING_WRITTEN]
