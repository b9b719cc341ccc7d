"""Matrix products within ragged atoms, a square of entries to each block of threads."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ptgeo.kernels.triton.grid import cdiv

_CHANNELS = 32
_BUSY = 4096  # blocks that fill a GPU; with fewer atoms than this, several share each


def run(x: Tensor, y: Tensor, sizes: Tensor, largest: int, flip_x: bool, flip_y: bool) -> Tensor:
    """Each atom's block of `x` times its block of `y`; both are contiguous."""
    out, channels = torch.empty_like(x), x.shape[1]
    if out.numel():
        side = 4 if largest <= 4 else 8
        parts = min(cdiv(largest, side) ** 2, cdiv(_BUSY, len(sizes)))
        grid, ends = (len(sizes), parts, cdiv(channels, _CHANNELS)), sizes.square().cumsum(0)
        with torch.cuda.device_of(x):
            _multiply[grid](x, y, out, sizes, ends, channels, flip_x, flip_y, side, _CHANNELS)
    return out


@triton.jit
def _multiply(
    x,
    y,
    out,
    sizes,
    ends,
    channels,
    FLIP_X: tl.constexpr,
    FLIP_Y: tl.constexpr,
    SIDE: tl.constexpr,
    CHANNELS: tl.constexpr,
):
    n = tl.load(sizes + tl.program_id(0))
    start, squares = tl.load(ends + tl.program_id(0)) - n * n, (n + SIDE - 1) // SIDE
    c = tl.program_id(2) * CHANNELS + tl.arange(0, CHANNELS)[None, None, :]
    for square in range(tl.program_id(1), squares * squares, tl.num_programs(1)):
        i = square // squares * SIDE + tl.arange(0, SIDE)[:, None, None]
        j = square % squares * SIDE + tl.arange(0, SIDE)[None, :, None]
        inside = (i < n) & (j < n) & (c < channels)
        i, j = tl.broadcast(i, j)  # each thread loads its own factors, and so waits for no other
        total = tl.zeros((SIDE, SIDE, CHANNELS), out.dtype.element_ty)
        for k in range(n):
            left = start + (k * n + i if FLIP_X else i * n + k)
            right = start + (j * n + k if FLIP_Y else k * n + j)
            a = tl.load(x + left * channels + c, inside, 0)
            total += a * tl.load(y + right * channels + c, inside, 0)
        tl.store(out + (start + i * n + j) * channels + c, total, inside)
