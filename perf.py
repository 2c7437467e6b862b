#!/usr/bin/env python3
"""Runs clperf from this checkout, in its .venv if there is one. See `perf.py --help`."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"

if __name__ == "__main__":
    if (VENV / "bin/python").exists() and Path(sys.prefix).resolve() != VENV.resolve():
        os.execv(VENV / "bin/python", [str(VENV / "bin/python"), *sys.argv])
    sys.path.insert(0, str(ROOT / "perf/python"))
    from clperf.commands.cli import main

    sys.exit(main())
