"""Runs a program of sums with one launch a stage, writing each row once and with no atomics.

One kernel serves every program, because it reads its terms from a table of addresses.
"""

from collections.abc import Sequence

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from ptgeo.kernels import sums_stock
from ptgeo.kernels.jit import serial
from ptgeo.kernels.program import decode
from ptgeo.kernels.sums_cpu import _table
from ptgeo.kernels.triton.grid import cdiv, next_power_of_2

_TILE = 1024  # the numbers that one block of threads adds up


def run(
    code: str,
    transposed: bool,
    inputs: Sequence[Tensor],
    matrices: Sequence[Tensor],
    rows: Sequence[int],
    channels: int,
) -> list[Tensor]:
    """The outputs of a program on float32 or float64 inputs whose rows are contiguous."""
    like = inputs[0]
    if like.is_cuda and torch.cuda.is_current_stream_capturing():  # a replay would have no table
        return sums_stock.run(code, transposed, inputs, matrices, rows, channels)
    program, (stages, sums, terms) = decode(code), _table(code, transposed)
    returned = program.ends(transposed)[1]
    outputs = [like.new_empty(rows[b], program.slabs[b] * channels) for b in returned]
    ends = (*outputs, *inputs) if transposed else (*inputs, *outputs)
    scratch, size = like.new_empty(sum(rows[len(ends) :]), channels), like.element_size()
    places = [(end.data_ptr(), end.stride(0) * size) for end in ends]
    free, width = scratch.data_ptr(), channels * size
    for count in rows[len(ends) :]:
        places.append((free, width))
        free += count * width
    buffers = np.array(places)
    packed = np.array([*((matrix.data_ptr(), matrix.numel()) for matrix in matrices), (0, 0)])

    host = torch.empty(len(terms) + len(sums), 8, dtype=torch.int64, pin_memory=like.is_cuda)
    heights = _resolve(host.numpy(), stages, sums, terms, np.array(rows), buffers, packed, width)
    table = host.to(like.device, non_blocking=True)
    aligned = not (width % 16 or any(start % 16 or step % 16 for start, step in places))
    columns = min(64, max(16, next_power_of_2(channels)))
    with torch.cuda.device_of(like):
        for stage, height in enumerate(heights.tolist()):
            first, count = int(stages[stage]), int(stages[stage + 1] - stages[stage])
            grid = cdiv(height, _TILE // columns), count, cdiv(channels, columns)
            if all(grid):
                _stage[grid](table, first, channels, like, aligned, _TILE // columns, columns)
    return outputs


@serial
def _resolve(
    table: np.ndarray,
    stages: np.ndarray,
    sums: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    buffers: np.ndarray,
    packed: np.ndarray,
    width: int,
) -> np.ndarray:
    """Fill a line for each sum and then for each term, in bytes. Returns each stage's most rows."""
    heights = np.zeros(len(stages) - 1, np.int64)
    for stage in range(len(heights)):
        for s in range(stages[stage], stages[stage + 1]):
            out, line = terms[sums[s], 0], table[s]
            line[0], line[1] = buffers[out, 0] + terms[sums[s], 1] * width, buffers[out, 1]
            line[2], line[3], line[4] = rows[out], len(sums) + sums[s], len(sums) + sums[s + 1]
            heights[stage] = max(heights[stage], rows[out])
    for t in range(len(terms)):
        out, _, source, place, matrix, flipped, weighted = terms[t]
        line, starts = table[len(sums) + t], rows[out] + rows[source] + 2
        count = (packed[matrix, 1] - starts - starts % 2) // (2 + 4 * weighted)
        line[0], line[1] = buffers[source, 0] + place * width, buffers[source, 1]
        line[2] = (matrix >= 0) * (packed[matrix, 0] + 4 * flipped * (rows[source] + 1))
        line[3] = packed[matrix, 0] + 4 * (starts + flipped * count)
        line[4] = weighted * (line[3] + 4 * (starts % 2 + (2 + flipped) * count))
    return heights


@triton.jit
def _slab(line, like, ALIGNED: tl.constexpr):
    """The first element of a line's slab, and the elements from one row to the next."""
    size: tl.constexpr = like.dtype.element_ty.primitive_bitwidth // 8
    first, stride = tl.load(line).to(like.dtype), tl.load(line + 1) // size
    if ALIGNED:  # which allows loads of 16 bytes
        first, stride = tl.multiple_of(first, 16), tl.multiple_of(stride, 16 // size)
    return first, stride


@triton.jit(do_not_specialize=["first"], do_not_specialize_on_alignment=["like"])
def _stage(
    table, first, channels, like, ALIGNED: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr
):
    line = table + 8 * (first + tl.program_id(1))
    height, top = tl.load(line + 2), tl.program_id(0).to(tl.int64) * ROWS
    if top >= height:
        return
    row = top + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(2) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    in_rows, in_columns = row < height, column < channels
    total = tl.zeros((ROWS, COLUMNS), like.dtype.element_ty)
    for t in range(tl.load(line + 3), tl.load(line + 4)):
        term = table + 8 * t
        source, stride = _slab(term, like, ALIGNED)
        starts, weights = tl.load(term + 2), tl.load(term + 4)
        if starts == 0:
            total += tl.load(source + row * stride + column, in_rows & in_columns, 0)
        else:
            ptr = starts.to(tl.pointer_type(tl.int32)) + row
            index = tl.load(term + 3).to(tl.pointer_type(tl.int32))
            entry = tl.load(ptr, in_rows, 0)
            count = tl.load(ptr + 1, in_rows, 0) - entry
            for k in range(tl.max(count)):
                at = tl.load(index + entry + k, k < count, 0).to(tl.int64)
                x = tl.load(source + at * stride + column, (k < count) & in_columns, 0)
                if weights != 0:
                    factors = weights.to(tl.pointer_type(tl.float64)) + entry + k
                    x *= tl.load(factors, k < count, 0).to(x.dtype)
                total += x
    out, out_stride = _slab(line, like, ALIGNED)
    tl.store(out + row * out_stride + column, total, in_rows & in_columns)
