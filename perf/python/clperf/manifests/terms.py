"""What a manifest asks of a case, and how to hold new code to an old manifest's checks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from clperf.manifests import expressions
from clperf.manifests.model import Argument, Manifest, Role, as_number, is_file
from clperf.model.errors import UsageError
from clperf.model.terms import Terms, new_names
from clperf.system.file_kinds import label_of


def _meaning(text: str, folder: Path, size: int, helpers: Sequence[Path] = ()) -> str:
    """A file stands for its contents, since a reference keeps it under another path."""
    name, colon, function = text.rpartition(":") if ".py:" in text else (text, "", "")
    path = folder / name.strip().replace("{n}", str(size))
    if not ((colon or is_file(text)) and path.is_file()):
        return " ".join(text.split())
    return " with ".join([label_of(path) + colon + function, *map(label_of, helpers)])


def of_case(
    manifest: Manifest,
    folder: Path,
    size: int,
    variables: dict[str, expressions.Value],
    shapes: dict[str, tuple[int, ...]],
    helpers: Mapping[str, list[Path]],
) -> Terms:
    passes = [expressions.whole(loop.repeat, variables, 0) for loop in manifest.loops]
    passes.append(max(map(manifest.steps.count, manifest.steps)))
    terms = Terms({"repeat": " x ".join(str(count) for count in passes if count != 1) or "1"})
    for arg in manifest.args:
        if arg.role is Role.SCALAR:
            terms.values[arg.name] = " ".join(arg.value) or arg.raw or str(arg.fields)
        if arg.is_input:
            contents = _meaning(arg.init, folder, size) or str(sorted(arg.fields.items()))
            shape = " x ".join(map(str, shapes[arg.name]))
            terms.work[f"the input {arg.name}"] = f"{shape} of {contents}"
        if arg.is_output and manifest.verify:
            formula, imported = arg.expect or arg.reference, helpers.get(arg.name, [])
            oracle = _meaning(formula, folder, size, imported) or "the old code"
            limits = {"rtol": arg.rtol, "atol": arg.atol}
            given = [f"{name} {text}" for name, text in limits.items() if text]
            named = re.findall(r"\w+", " ".join([arg.expect, arg.rtol, arg.atol]))
            given += [f"{k} = {v}" for k, v in sorted(manifest.defines.items()) if k in named]
            terms.checks[f"the check of {arg.name}"] = ", ".join([oracle, *given])
    return terms


def renamed_in(manifest: Manifest, old: Manifest) -> dict[str, str]:
    return new_names(*([arg.name for arg in each.args] for each in (old, manifest)))


def with_checks_of(manifest: Manifest, old: Manifest, old_folder: Path) -> Manifest:
    renamed = renamed_in(manifest, old)
    checked = {renamed.get(arg.name, arg.name): arg for arg in old.args if arg.is_output}
    for name in checked.keys() - {arg.name for arg in manifest.args}:
        raise UsageError(f"it has no argument {name} any more")

    numbers = {name: as_number(text) for name, text in old.defines.items()}
    renamed |= {name: f"({value})" for name, value in numbers.items() if value is not None}

    def formula(text: str) -> str:
        if is_file(text):
            return str(old_folder / text)
        return re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), text)

    def held(arg: Argument) -> Argument:
        if (was := checked.get(arg.name)) is None:
            return arg
        return replace(
            arg,
            expect=formula(was.expect),
            reference=was.reference and str(old_folder / was.reference),
            rtol=formula(was.rtol),
            atol=formula(was.atol),
            output=was.output,
        )

    return replace(manifest, args=list(map(held, manifest.args)), verify=old.verify)
