"""Pairs up the builds of a kernel where several programs have one of its name."""

from dataclasses import replace

from clperf.model.profiles import KernelCode, Profile


def _pairs(old: list[KernelCode], new: list[KernelCode]) -> list[tuple[KernelCode, KernelCode]]:
    """By all that they have in common, then by their options, then by their source."""
    found, olds, news = [], list(old), list(new)
    for keys in (("options", "source"), ("options",), ("source",), ()):
        for before in list(olds):
            alike = [n for n in news if all(vars(n)[key] == vars(before)[key] for key in keys)]
            if alike and (keys or len(olds) == len(news) == 1):
                found.append((before, alike[0]))
                olds.remove(before)
                news.remove(alike[0])
    return found


def with_changed_first(old: Profile, new: Profile) -> tuple[Profile, Profile]:
    """Each such kernel's first build is then the one whose time has changed most."""
    olds, news = dict(old.kernels), dict(new.kernels)
    for name in olds.keys() & news.keys():
        if len(olds[name].codes) > 1 and (pairs := _pairs(olds[name].codes, news[name].codes)):
            chosen = max(pairs, key=lambda pair: abs(pair[1].device_ns - pair[0].device_ns))
            for side, first in zip((olds, news), chosen, strict=True):
                others = (code for code in side[name].codes if code is not first)
                side[name] = replace(side[name], codes=[first, *others])
    return replace(old, kernels=olds), replace(new, kernels=news)
