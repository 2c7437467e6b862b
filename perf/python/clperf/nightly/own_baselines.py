"""The baselines that a night uses where the project's are committed.

An update would undo anything that a night added to a committed file. So it works on a copy, which
also holds the cases that earlier nights recorded, until a commit brings baselines for those.
"""

import shutil
from pathlib import Path

from clperf.store.baselines import BaselineFile, Store
from clperf.system import documents, files

# Lists the recordings that came from a commit. They go when a later commit retires them.
COMMITTED = ".committed"


def _recordings(folder: Path) -> set[str]:
    stored = (store.load(name) for store in Store.all_in(folder) for name in store.workloads())
    return {baseline.entry.recording for cases in stored for baseline in cases.values()}


def gather(committed: Path, own: Path) -> None:
    draft, last = own.with_name(f".{own.name}-new"), own.with_name(f".{own.name}-old")
    with files.writing(own):
        # The last night may have been killed between the two renamings below.
        if last.exists() and not own.exists():
            last.rename(own)
        for folder in (draft, last):
            shutil.rmtree(folder, ignore_errors=True)
        if committed.is_dir():
            shutil.copytree(committed, draft, ignore=shutil.ignore_patterns(".lock"))
        files.write_atomically(draft / COMMITTED, "\n".join(sorted(_recordings(draft))))
        not_ours = files.read_text(own / COMMITTED).split() if (own / COMMITTED).exists() else []
        for old in Store.all_in(own):
            new = Store(draft, old.folder.name, "")
            for name in old.workloads():
                ours = {
                    c: b for c, b in old.load(name).items() if b.entry.recording not in not_ours
                }
                if missing := {c: ours[c] for c in ours.keys() - new.load(name).keys()}:
                    device = documents.load(BaselineFile, old.path(name)).device
                    Store(draft, old.folder.name, device).update(name, missing)
        if own.exists():
            own.rename(last)
        draft.rename(own)
        shutil.rmtree(last, ignore_errors=True)
