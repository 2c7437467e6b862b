"""How an application's outputs are held to the reference's."""

from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image

from clperf.programs.applications.description import Listed
from clperf.programs.applications.differences import accepts_a_constant, between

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


def picture(name, pixels, form):
    settings = oiio.ImageSpec(
        pixels.shape[1],
        pixels.shape[0],
        pixels.shape[2],
        {"u": "uint16", "f": "float"}[pixels.dtype.kind],
    )
    writer = oiio.ImageOutput.create(form)
    assert writer.open(name, settings) and writer.write_image(pixels) and writer.close()
    return Path(name)


@pytest.mark.parametrize(
    ("form", "kind"), [("png", "u2"), ("tiff", "u2"), ("pnm", "u2"), ("exr", "f4"), ("tiff", "f4")]
)
def test_a_picture_keeps_its_depth(form, kind):
    pixels = (40000 + np.arange(24)).astype(kind).reshape(2, 4, 3)
    before, now = picture("before", pixels, form), picture("now", pixels + 2, form)
    assert not between(Listed("out", atol=2), now, before)
    assert "40002" in between(Listed("out", atol=1), now, before)
    now.write_bytes(now.read_bytes()[:30])
    assert "cannot be read as a picture" in between(Listed("out", atol=2), now, before)


def test_a_tolerance_of_zero_compares_the_values():
    pixels = Image.new("L", (2, 2), 7)
    pixels.save("before", "PNG")
    pixels.save("now", "PNG", dpi=(300, 300))
    assert "atol = 0" in between(Listed("out"), Path("now"), Path("before"))
    assert not between(Listed("out", by_value=True), Path("now"), Path("before"))


def test_a_tolerance_can_be_too_wide_to_check_anything():
    np.save("out.npy", [10.0, 12.0])
    assert accepts_a_constant(Listed("out", atol=1), Path("out.npy"))
    assert not accepts_a_constant(Listed("out", atol=0.9), Path("out.npy"))
