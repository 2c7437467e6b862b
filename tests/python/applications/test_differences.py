"""How an application's outputs are held to the reference's."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clperf.programs.applications.description import Listed
from clperf.programs.applications.differences import between

WRITERS = {
    "npy": lambda file, values: np.save(file, values),
    "npz": lambda file, values: np.savez(file, first=values),
    "png": lambda file, values: Image.fromarray(values.astype(np.uint8)).save(file, "PNG"),
    "raw": lambda file, values: file.write(values.tobytes()),
    "text": lambda file, values: np.savetxt(file, values, "x=%g"),
}


def compared(form, now, before, **tolerance):
    for name, values in (("now", now), ("before", before)):
        with open(name, "wb") as file:
            WRITERS[form](file, np.array(values, np.float32))
    listed = Listed("out", type="float" * (form == "raw"), **tolerance)
    return between(listed, Path("now"), Path("before"))


@pytest.mark.parametrize("form", WRITERS)
def test_a_tolerance_holds_for_each_form(form):
    now, before = [[10, 20], [32, 40]], [[10, 20], [30, 40]]
    assert not compared(form, now, before, atol=2) and not compared(form, now, before, rtol=0.07)
    for tolerance in ({}, {"atol": 1}, {"rtol": 0.06}):
        said = compared(form, now, before, **tolerance)
        assert "32" in said and "30" in said
    assert compared(form, now[:1], before, atol=99)


@pytest.mark.parametrize("form", ["npy", "raw", "text"])
def test_nan_must_be_in_the_same_places(form):
    assert not compared(form, [np.nan, 1.5], [np.nan, 1], atol=1)
    assert compared(form, [np.nan, 1], [1, 1], atol=1e9)
    assert compared(form, [1, 1], [np.inf, 1], rtol=1)
