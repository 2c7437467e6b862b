"""The edits of scripts/edits, and the files that say what they cost."""

import runpy

from support import ROOT

FOLDER = ROOT / "scripts/edits"


def test_every_edit_applies_and_is_measured(tmp_path):
    script = runpy.run_path(str(FOLDER / "edits.py"))
    edits = script["load_edits"]()
    for name, edit in edits.items():
        edit.apply(tmp_path)
        assert edit.new in "".join(path.read_text() for path in tmp_path.glob("new.*")), name
        assert edit.new != edit.old, name
    assert script["Results"].load(FOLDER / "measured/own.json").edits.keys() == edits.keys()
