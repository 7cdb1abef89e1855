"""Pictures of layers, and what a notebook shows of one."""
from __future__ import annotations

import base64
import html
import io
import threading
from typing import Any, Mapping, Sequence

import numpy

from ._c import Array, new, options, text
from ._errors import ArgumentError, CancelledError
from ._flow import positive
from ._job import Job, Step, above_zero, numbers_of, perform, run
from ._native import ffi, lib
from ._reading import Description

_QUICK_SIDE = 400
_QUICK_SECONDS = 5


def _color(name: str) -> list[int]:
    from PIL import ImageColor

    is_bare = len(name) in (6, 8) and not name.strip("0123456789abcdefABCDEF")
    return list(ImageColor.getcolor("#" * is_bare + name, "RGBA"))


def _ramp(ramp: str | Sequence[str] | None) -> Any:
    if not isinstance(ramp, str):
        return ramp and new("ta_ramp *", [None, len(ramp), new("ta_color[]", [_color(name) for name in ramp])])
    known: dict[str, Any] = {}
    while each := lib.ta_ramp_at(len(known)):
        known[text(each.name)] = each
    if ramp.lower() not in known:
        raise ArgumentError(f"ramp: {ramp!r} is not a list of colours, or one of {', '.join(known)}")
    return known[ramp.lower()]


def _draw(job: Job, step: Step, wanted: Any) -> tuple[Array, list[tuple[float, float]]]:
    """The pixels of the first scene, and the values at the ends of each band's colours."""
    layer = job.layer(step)
    if lib.ta_layer_scene_count(layer) > 1:
        layer = lib.ta_layer_select_scenes(layer, [0], 1)
    bands = ffi.new("int[3]")
    count = 1 if wanted.ramp or wanted.classes or wanted.has_center else lib.ta_layer_picture_bands(layer, bands)
    picture = lib.ta_layer_render(lib.ta_layer_select_bands(layer, bands, count), wanted)
    run(job)
    pixels = numpy.frombuffer(ffi.buffer(picture.pixels, 4 * picture.rows * picture.cols), numpy.uint8)
    return (pixels.reshape(picture.rows, picture.cols, 4).copy(),
            [(ends.min, ends.max) for ends in picture.ranges if ends.min == ends.min])


def render(step: Step, size: int | None, ramp: str | Sequence[str] | None, palette: Mapping[float, str] | None,
           range: Any, percentiles: Any, center: float | None, gamma: float | None, full_resolution: bool,
           **running: Any) -> Any:
    from PIL import Image

    classes = [[value, _color(name)] for value, name in (palette or {}).items()]
    wanted = options("ta_render_options", max_side=positive("size", size), ramp=_ramp(ramp), class_count=len(classes),
                     classes=new("ta_class_color[]", classes) if classes else None,
                     range=numbers_of("range", range, 2, 2), percentiles=numbers_of("percentiles", percentiles, 2, 2),
                     has_center=center is not None, center=center, gamma=above_zero("gamma", gamma),
                     from_overviews=not full_resolution)
    return Image.fromarray(perform(lambda job: _draw(job, step, wanted), **running)[0])


def facts(about: Description, period: int | None) -> dict[str, str]:
    names = [name or str(number) for number, name in enumerate(about.bands, 1)]
    found = {"Grid": about.grid_text, "Bands": ", ".join(names if len(names) <= 8 else [*names[:6], "...", names[-1]])}
    if about.unit:
        found["Unit"] = about.unit
    if period is not None:
        days = about.times.astype("M8[D]")
        found["Scenes"] = f"{len(days)}" + ("" if numpy.isnat(days).any() else f", from {days.min()} to {days.max()}")
    return found


def _quick_look(step: Step) -> str:
    try:
        from PIL import Image
    except ImportError:
        return "<p>A quick look needs Pillow.</p>"

    def work(job: Job) -> Any:
        alarm = threading.Timer(_QUICK_SECONDS, lib.ta_flow_cancel, [job.pointer])
        alarm.start()
        try:
            return _draw(job, step, options("ta_render_options", max_side=_QUICK_SIDE, from_overviews=True))
        finally:
            alarm.cancel()
            alarm.join()

    try:
        pixels, ranges = perform(work)
    except CancelledError:
        return f"<p>A look takes more than {_QUICK_SECONDS} seconds: ask for one with render().</p>"
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    caption = ", ".join(f"{low:.4g} to {high:.4g}" for low, high in ranges)
    return (f'<img alt="A quick look" style="image-rendering: pixelated" '
            f'width="{max(1, _QUICK_SIDE * pixels.shape[1] // max(pixels.shape[:2]))}" '
            f'src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
            f'<p>{"The first scene. " * (step.period is not None)}{caption and f"Colours from {caption}."}</p>')


def page(step: Step, about: Description) -> str:
    rows = "".join(f'<tr><th>{name}</th><td style="text-align: left">{html.escape(value)}</td></tr>'
                   for name, value in facts(about, step.period).items())
    return f"<div><table>{rows}</table>{_quick_look(step)}</div>"
