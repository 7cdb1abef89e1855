"""Formulas over layers: as text, and from operators, which become the text of one formula."""
from __future__ import annotations

import math
import numbers
import re
from typing import Any, Mapping, Sequence, Union

import numpy

from ._c import encode, new, options, text
from ._errors import ArgumentError
from ._grids import Grid
from ._job import Job, Path, Step, Storing, band_names, grid_of, is_path, period_of
from ._native import ffi, lib
from ._sources import Source, input_options, named_source, rescaling_of, step_of

_DEEPEST = 40  # brackets in one step of a formula, well within the limit of nesting


def is_number(value: object) -> bool:
    return isinstance(value, (numbers.Real, numpy.bool_)) or (isinstance(value, numpy.ndarray) and value.ndim == 0)


def number_text(value: Any) -> str:
    if isinstance(value, (bool, numpy.bool_)):
        return str(value).lower()
    number = float(value)
    digits = "nodata" if math.isnan(number) else repr(number).removesuffix(".0")
    return f"({digits})" if digits.startswith("-") else digits


def settings_of(settings: Mapping[str, Any]) -> tuple[Any, int]:
    """Definitions for C, from numbers and formulas by name."""
    pairs = [[name, value if isinstance(value, str) else number_text(value)] for name, value in settings.items()]
    return new("ta_expr_definition[]", pairs), len(pairs)


class Product:
    """A sensor's folder, archive or file, whose bands a formula takes by their names."""

    def __init__(self, source: Path, sensor: str | None, offset: float | None) -> None:
        self.source, self.sensor, self.offset = Source(source), sensor, offset

    def add_to(self, job: Job, inputs: Any, prefix: str | None) -> Any:
        wanted = options("ta_scene_options", sensor=self.sensor, prefix=prefix, has_offset=self.offset is not None,
                         offset=self.offset)
        return job.ok(lib.ta_inputs_add_folder(inputs, encode(self.source), wanted))


def _calculated(job: Job, inputs: Any, expr: Any, grid: Any, storing: Storing) -> Any:
    opened = [lib.ta_inputs_at(inputs, position) for position in range(lib.ta_inputs_count(inputs))]
    for position, each in enumerate(opened):
        if not lib.ta_inputs_is_unused(inputs, expr, position):
            job.note_date(each.date)
    return job.ok(lib.ta_layer_calc(expr, [each.layer for each in opened], grid, *storing.resolve()))


def text_step(formula: str, arguments: dict[str, Any], product: Product | None = None) -> Step:
    """`arguments` has the inputs and the options. The bands of `product` have no prefix."""
    grid = Grid.taken_from(arguments)
    mask = arguments.pop("mask", None)
    settings = dict(arguments.pop("set", None) or {})
    corrections = {name: arguments.pop(name) for name in ("raw", "nodata", "input_scale", "input_crs")
                   if name in arguments}
    rescalings = {name: arguments.pop(name) for name in ("scale", "offset") if name in arguments}
    if rescalings and (product or any(hasattr(value, "_product") for value in arguments.values())):
        raise ArgumentError("scale and offset are for single files: a scene takes its offset where it is opened")
    for name in "out", "threads", "memory", "progress":
        if name in arguments:
            raise ArgumentError(f"a formula over layers is lazy, so it takes no {name}: see read() and write()")
    if mask is not None and not isinstance(mask, str):
        arguments["mask"], mask = mask, "mask"
    settings.update({name: arguments.pop(name) for name in list(arguments) if is_number(arguments[name])})
    files = {name: named_source(name, arguments.pop(name)) for name in list(arguments) if is_path(arguments[name])}
    products: dict[str | None, Product] = {None: product} if product else {}
    products.update({name: arguments.pop(name)._product for name in list(arguments)
                     if isinstance(getattr(arguments[name], "_product", None), Product)})
    placed = {name: step_of(value) for name, value in arguments.items() if not isinstance(value, numpy.ndarray)}
    like = next(iter(placed.values()), None) or next((step_of(path) for path in files.values()), None)
    steps = {name: placed.get(name) or step_of(value, like) for name, value in arguments.items()}
    for option, given in {**corrections, **rescalings}.items():
        for name in given if isinstance(given, Mapping) else steps if given is not None and given is not False else ():
            if name not in files and name.partition(".")[0] not in products and (name in steps or not product):
                raise ArgumentError(f"{option} is for inputs that are given as paths, and {name} is none: "
                                    "correct a layer where it is opened")

    def build(job: Job, storing: Storing) -> Any:
        inputs = lib.ta_inputs_new(job.pointer, input_options(job, **corrections))
        for path in files.values():
            lib.ta_raster_open_ahead(job.pointer, encode(path))
        for prefix, each in products.items():
            each.add_to(job, inputs, prefix)
        for name, path in files.items():
            own = {key: given.get(name) if isinstance(given, Mapping) else given for key, given in rescalings.items()}
            lib.ta_inputs_add(inputs, options("ta_asset", name=name, source=path, rescaling=rescaling_of(**own)))
        for name, step in steps.items():
            lib.ta_inputs_add_layer(inputs, encode(name), job.layer(step))
        definitions, count = settings_of(settings)
        for definition in definitions[0:count]:
            lib.ta_inputs_define(inputs, definition.name, definition.formula)
        masking = ffi.NULL if mask is None else encode(mask)
        expr = lib.ta_inputs_compile(inputs, encode(formula), masking)
        lib.ta_inputs_review(inputs, expr, definitions, count, masking)
        return _calculated(job, inputs, job.ok(expr), grid.options(job), storing)

    return Step(build, stores=True, period=period_of(steps.values()), grid=grid)


class Member(Step):
    """A band, an index or a mask of a product."""

    def __init__(self, product: Product, name: str) -> None:
        self.product, self.name, self.stores, self.period = product, name, True, None

    def build(self, job: Job, storing: Storing) -> Any:
        return Operation("{}", [self], names=[self.name]).build(job, storing)


Operand = Union[Step, str]  # text is a constant


class Operation(Step):
    """
    `template` has a {} for each operand. Operations on operations are built as one formula, but a `final` one, such
    as a list, can only be an input of another. `names` are for the result's bands, if it has that many.
    """

    def __init__(self, template: str, operands: Sequence[Operand], *, final: bool = False,
                 names: Sequence[str | None] = (None,)) -> None:
        self.template, self.operands, self.final, self.names = template, operands, final, names
        steps = [each for each in operands if isinstance(each, Step)]
        self.stores, self.period, self.grid = True, period_of(steps), grid_of(steps)

    def _in_order(self) -> tuple[list[Step], dict[Step, int]]:
        """Each step after its operands, and how often each is used. A long chain would be too deep to recurse."""
        order: list[Step] = []
        uses: dict[Step, int] = {}
        pending: list[tuple[Step, bool]] = [(self, False)]
        while pending:
            step, is_ready = pending.pop()
            if is_ready:
                order.append(step)
                continue
            uses[step] = uses.get(step, 0) + 1
            if uses[step] == 1:
                pending.append((step, True))
                if self._takes_in(step):
                    assert isinstance(step, Operation)
                    pending += [(each, False) for each in reversed(step.operands) if isinstance(each, Step)]
        return order, uses

    def _takes_in(self, step: Step) -> bool:
        return step is self or (isinstance(step, Operation) and not step.final)

    def build(self, job: Job, storing: Storing) -> Any:
        inputs = lib.ta_inputs_new(job.pointer, ffi.NULL)
        order, uses = self._in_order()
        products = list(dict.fromkeys(step.product for step in order if isinstance(step, Member)))
        prefixes = {product: f"scene{number}" for number, product in enumerate(products, 1)}
        for product, prefix in prefixes.items():
            product.add_to(job, inputs, prefix)
        terms: dict[Operand, str] = {}
        depths: dict[Operand, int] = {}
        # Of truths ~ means "not", which C cannot tell once they have been stored. None leaves it to C.
        truths: dict[Operand, bool | None] = {"true": True, "false": True, "nodata": None}
        lines: list[str] = []
        for step in order:
            if isinstance(step, Member):
                terms[step], truths[step] = f"{prefixes[step.product]}.{step.name}", None
            elif isinstance(step, Operation) and self._takes_in(step):
                template = "(!{})" if step.template == "(~{})" and truths.get(step.operands[0]) else step.template
                terms[step] = template.format(*(terms.get(each, each) for each in step.operands))
                depths[step] = 1 + max(depths.get(each, 0) for each in step.operands)
                truths[step] = _gives_truths(template, [truths.get(each, False) for each in step.operands])
                if step is not self and (uses[step] > 1 or depths[step] > _DEEPEST):
                    lines.append(f"step{len(lines) + 1} = {terms[step]}")
                    terms[step], depths[step] = f"step{len(lines)}", 0
            else:
                layer = job.layer(step)
                terms[step] = f"layer{lib.ta_inputs_count(inputs) + 1}"
                lib.ta_inputs_add_layer(inputs, encode(terms[step]), layer)
                storage = text(lib.ta_storage_name(lib.ta_layer_band(layer, 0).type.storage))
                truths[step] = storage.startswith(("float", "bool"))  # they have no bits to flip
        expr = job.ok(lib.ta_inputs_compile(inputs, encode("; ".join([*lines, terms[self]])), ffi.NULL))
        result = _calculated(job, inputs, expr, ffi.NULL, storing)
        return job.renamed(result, self._band_names(job, lib.ta_layer_band_count(result)))

    def _band_names(self, job: Job, count: int) -> Sequence[str | None]:
        """The compiler's names would be made of the text, which the user never saw."""
        if self.template.startswith("["):
            names: list[str | None] = []
            for name, step in zip(self.names, self.operands):
                own = _names_within(job, step)
                names += own if name is None else [name] if len(own) == 1 else [
                    f"{name}_{band or number}" for number, band in enumerate(own, 1)]
            return names
        return self.names if count == 1 else _names_within(job, self)


_TESTS = re.compile(r"\(+!|\(?is|\({} ([<>]=?|[=!]=|&&|\|\|) ")
_KEEP_TRUTHS = ("({} & ", "({} | ", "xor(", "({} + ", "({} * ", "(~", "minimum(", "maximum(", "fmin(", "fmax(", "abs(")


def _gives_truths(template: str, are_truths: Sequence[bool | None]) -> bool | None:
    """Whether numpy's result would be bools."""
    if _TESTS.match(template):
        return True
    if template.startswith(("where(", "select(")):
        are_truths = are_truths[len(are_truths) // 2:]  # the choices come after the conditions
    elif template.startswith("coalesce("):
        are_truths = are_truths[:1]
    elif not template.startswith(_KEEP_TRUTHS):
        return False
    return False if False in are_truths else any(are_truths) or None


def _names_within(job: Job, step: Operand) -> list[str | None]:
    """Of a term's bands: those of its input with the most, unless that is one."""
    if isinstance(step, Member):
        return [step.name]
    if not isinstance(step, Operation):
        return band_names(job.layer(step)) if isinstance(step, Step) else [None]
    if step.final:
        return band_names(job.layer(step))
    leaves = [each for each in step._in_order()[0] if not step._takes_in(each)]
    widest = max((_names_within(job, leaf) for leaf in leaves), key=len)
    return widest if len(widest) > 1 else list(step.names)


def operands_of(values: Sequence[Any]) -> list[Operand]:
    """Arrays lie on the grid of the first layer among them."""
    like = next((value._step for value in values if isinstance(getattr(value, "_step", None), Step)), None)
    return [number_text(value) if is_number(value) else step_of(value, like) for value in values]


def operation(template: str, *values: Any) -> Operation:
    if any(is_path(value) for value in values):
        raise TypeError("an operand cannot be text: open a file with open(), or give a formula to calc()")
    return Operation(template, operands_of(values))


def stack_step(layers: Sequence[Any] | Mapping[str, Any]) -> Step:
    names: list[str | None] = list(layers) if isinstance(layers, Mapping) else [None] * len(layers)
    operands = operands_of(list(layers.values() if isinstance(layers, Mapping) else layers))
    if not any(isinstance(each, Step) for each in operands):
        raise ArgumentError("a stack needs at least one layer")
    return Operation(f"[{', '.join(['{}'] * len(operands))}]", operands, final=True, names=names)
