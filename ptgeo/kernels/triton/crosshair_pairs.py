"""The cosine and L2 similarities in Triton, from the row and column sums of each pair of channels.

`margins` is `[batch, out, in, height + width]`; input channels go in groups that keep it smaller
than the output. A `side` is the input or the templates and, for the cosine, their inverse norms.
Both similarities are symmetric in the two sides, so one gradient kernel serves each in turn.
"""

from collections.abc import Iterator
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ptgeo.kernels.crosshair.stock import inverse_norms, through_norms
from ptgeo.kernels.triton.grid import cdiv, next_power_of_2

Side = tuple[Tensor, Tensor]


def forward(x: Tensor, templates: Tensor, cosine: bool) -> Tensor:
    out = x.new_zeros(len(x), len(templates), *x.shape[2:])
    for _, xs, ts, margins, shared in _groups(x, templates, cosine):
        grid = len(x) * len(templates), cdiv(x.shape[2], shared["ROWS"])
        _similarity_kernel[grid](out, xs, ts, margins, len(templates), **shared)
    return out


def backward(grad: Tensor, x: Tensor, templates: Tensor, cosine: bool) -> tuple[Tensor, Tensor]:
    d_x, d_templates, outputs = torch.zeros_like(x), torch.zeros_like(templates), len(templates)
    for group, xs, ts, margins, shared in _groups(x, templates, cosine):
        d_margins = torch.empty_like(margins)
        pairs = (margins.shape[:3].numel(),)
        _margins_kernel[pairs](d_margins, xs, ts, margins, grad, outputs, GRADIENT=True, **shared)
        for out, own, other, steps in (
            (d_x, xs, ts, (outputs, 1)),
            (d_templates, ts, xs, (1, outputs)),
        ):
            d_own, weighted = torch.empty_like(own[0]), torch.empty_like(own[0])
            grid = d_own.shape[:2].numel(), cdiv(x.shape[2], shared["ROWS"])
            _gradient_kernel[grid](
                (d_own, weighted),
                own,
                other,
                (margins, d_margins),
                grad,
                len(other[0]),
                steps,
                **shared,
            )
            out[:, group] = through_norms(d_own, weighted, *own) if cosine else d_own
    return d_x, d_templates


def _groups(
    x: Tensor, templates: Tensor, cosine: bool
) -> Iterator[tuple[slice, Side, Side, Tensor, dict[str, Any]]]:
    """Some input channels, their two sides and margins, and the arguments that all kernels take."""
    batch, inputs, height, width = x.shape
    step, columns = max(1, height * width // (height + width)), next_power_of_2(width)
    for start in range(0, inputs if batch else 0, step):
        group = slice(start, start + step)
        a, b = x[:, group].contiguous(), templates[:, group].contiguous()
        xs, ts = ((side, inverse_norms(side) if cosine else side) for side in (a, b))
        shared: dict[str, Any] = {"inputs": a.shape[1], "height": height, "width": width}
        shared |= {"COSINE": cosine, "ROWS": max(1, 1024 // columns), "COLUMNS": columns}
        margins = x.new_empty(batch, len(b), a.shape[1], height + width)
        pairs = (margins.shape[:3].numel(),)
        _margins_kernel[pairs](margins, xs, ts, margins, margins, len(b), GRADIENT=False, **shared)
        yield group, xs, ts, margins, shared


@triton.jit
def _tile(first_row, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    h, w = first_row + tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    return h, w, h * width + w, (h < height) & (w < width)


@triton.jit
def _term(x, t, COSINE: tl.constexpr):
    return x * t if COSINE else (x - t) * (x - t)


@triton.jit
def _window(margins, pair, term, h, w, height, width):
    margins += pair * (height + width)
    return tl.load(margins + h, h < height, 0) + tl.load(margins + height + w, w < width, 0) - term


@triton.jit
def _scale(window, a, b, inside, COSINE: tl.constexpr):
    """The factor from a window's sum to the similarity, and from one gradient to the other."""
    if COSINE:
        scale = tl.load(a, inside, 0) * tl.load(b, inside, 0)
    else:
        scale = tl.where(window <= 0, 0, 1 / tl.sqrt(tl.where(window <= 0, 1, window)))
    return scale


@triton.jit
def _margins_kernel(
    out,
    xs,
    ts,
    margins,
    grad,
    outputs,
    inputs,
    height,
    width,
    GRADIENT: tl.constexpr,
    COSINE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """One pair's row and column sums: of its terms, or of the gradients of its windows."""
    pair, size = tl.program_id(0).to(tl.int64), height * width
    matrix, i = pair // inputs, pair % inputs
    x_at, t_at = (matrix // outputs * inputs + i) * size, (matrix % outputs * inputs + i) * size
    out += pair * (height + width)
    columns = tl.zeros((ROWS, COLUMNS), out.dtype.element_ty)
    for first_row in range(0, height, ROWS):
        h, w, at, inside = _tile(first_row, height, width, ROWS, COLUMNS)
        x, t = tl.load(xs[0] + x_at + at, inside, 0), tl.load(ts[0] + t_at + at, inside, 0)
        value = _term(x, t, COSINE)
        if GRADIENT:
            window = _window(margins, pair, value, h, w, height, width)
            scale = _scale(window, xs[1] + x_at + at, ts[1] + t_at + at, inside, COSINE)
            value = tl.load(grad + matrix * size + at, inside, 0) * scale
        tl.store(out + h, tl.sum(value, 1)[:, None], h < height)
        columns += value
    column = tl.arange(0, COLUMNS)
    tl.store(out + height + column, tl.sum(columns, 0), column < width)


@triton.jit
def _similarity_kernel(
    out,
    xs,
    ts,
    margins,
    outputs,
    inputs,
    height,
    width,
    COSINE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    matrix, size = tl.program_id(0).to(tl.int64), height * width
    h, w, at, inside = _tile(tl.program_id(1) * ROWS, height, width, ROWS, COLUMNS)
    total = tl.load(out + matrix * size + at, inside, 0)
    for i in range(inputs):
        x_at = (matrix // outputs * inputs + i) * size + at
        t_at = (matrix % outputs * inputs + i) * size + at
        term = _term(tl.load(xs[0] + x_at, inside, 0), tl.load(ts[0] + t_at, inside, 0), COSINE)
        window = _window(margins, matrix * inputs + i, term, h, w, height, width)
        total += window * _scale(window, xs[1] + x_at, ts[1] + t_at, inside, COSINE)
    tl.store(out + matrix * size + at, total, inside)


@triton.jit
def _gradient_kernel(
    outs,
    own,
    other,
    margins,
    grad,
    others,
    steps,
    inputs,
    height,
    width,
    COSINE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    """The gradient of `own` at fixed norms, and what `through_norms` needs to complete it."""
    mine, size = tl.program_id(0).to(tl.int64), height * width
    h, w, at, inside = _tile(tl.program_id(1) * ROWS, height, width, ROWS, COLUMNS)
    i, x_at = mine % inputs, mine * size + at
    matrix, t_at = mine // inputs * steps[0], i * size + at
    x = tl.load(own[0] + x_at, inside, 0)
    d_x, weighted = tl.zeros_like(x), tl.zeros_like(x)
    for _ in range(others):
        t, pair = tl.load(other[0] + t_at, inside, 0), matrix * inputs + i
        window = _window(margins[0], pair, _term(x, t, COSINE), h, w, height, width)
        scale = _scale(window, own[1] + x_at, other[1] + t_at, inside, COSINE)
        d_window = tl.load(grad + matrix * size + at, inside, 0) * scale
        d_x += _window(margins[1], pair, d_window, h, w, height, width) * (t if COSINE else x - t)
        weighted += d_window * window
        matrix += steps[1]
        t_at += inputs * size
    tl.store(outs[0] + x_at, d_x, inside)
    if COSINE:
        tl.store(outs[1] + x_at, weighted, inside)
