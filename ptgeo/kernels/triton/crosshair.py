"""The crosshair similarities as Triton kernels, with no atomics and no broadcast temporary.

Dot and L1 mix the channels entry by entry, here, and take one crosshair an output matrix. Cosine
and L2 need one for each pair of channels; see `crosshair_pairs`.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ptgeo.kernels.crosshair.stock import window_sums
from ptgeo.kernels.triton import crosshair_pairs
from ptgeo.kernels.triton.grid import cdiv, next_power_of_2


def forward(x: Tensor, templates: Tensor, kind: str) -> Tensor:
    x, templates = x.contiguous(), templates.contiguous()
    with torch.cuda.device_of(x):
        if kind in ("cosine", "l2"):
            return crosshair_pairs.forward(x, templates, kind == "cosine")
        return window_sums(_mix(x, templates, x, "distance" if kind == "l1" else "product"))


def backward(grad: Tensor, x: Tensor, templates: Tensor, kind: str) -> tuple[Tensor, Tensor]:
    grad, x, templates = grad.contiguous(), x.contiguous(), templates.contiguous()
    with torch.cuda.device_of(x):
        if kind in ("cosine", "l2"):
            return crosshair_pairs.backward(grad, x, templates, kind == "cosine")
        grad, term = window_sums(grad), "slope" if kind == "l1" else "product"
        d_x = _mix(grad, templates.transpose(0, 1), x, term)
        return d_x, _mix(grad.transpose(0, 1), x.transpose(0, 1), templates, term)


def _mix(a: Tensor, b: Tensor, own: Tensor, term: str) -> Tensor:
    """`out[p, q]` sums `a * b`, `|a - b|` or `a * sign(own - b)` over `a[p, r]` and `b[q, r]`."""
    out = a.new_empty(len(a), len(b), *a.shape[2:])
    entries = a.shape[2] * a.shape[3]
    p, q = (min(8, next_power_of_2(len(side))) for side in (a, b))
    block = 8192 // max(16, p * q)
    programs = cdiv(len(a), p) * cdiv(len(b), q) * cdiv(entries, block)
    strides = (*a.stride()[:2], *b.stride()[:2])
    if programs:
        _mix_kernel[(programs,)](
            out, a, b, own, (len(a), len(b), a.shape[1], entries), strides, term, p, q, block
        )
    return out


@triton.jit
def _mix_kernel(
    out,
    a,
    b,
    own,
    sizes,
    strides,
    TERM: tl.constexpr,
    P: tl.constexpr,
    Q: tl.constexpr,
    BLOCK: tl.constexpr,
):
    count, others, depth, entries = sizes
    a_p, a_r, b_q, b_r = strides
    # Neighbouring programs share a block of entries, which so stays in cache.
    program = tl.program_id(0).to(tl.int64)
    p_blocks, q_blocks = (count + P - 1) // P, (others + Q - 1) // Q
    p = program % p_blocks * P + tl.arange(0, P)[:, None, None]
    q = program // p_blocks % q_blocks * Q + tl.arange(0, Q)[None, :, None]
    entry = program // p_blocks // q_blocks * BLOCK + tl.arange(0, BLOCK)[None, None, :]
    in_a, in_b = (p < count) & (entry < entries), (q < others) & (entry < entries)
    at = (p * others + q) * entries + entry
    a_at, b_at = a + p * a_p + entry, b + q * b_q + entry
    if TERM == "slope":
        mine = tl.load(own + at, in_a & in_b, 0)
    total = tl.zeros((P, Q, BLOCK), out.dtype.element_ty)
    for _ in range(depth):
        x, y = tl.load(a_at, in_a, 0), tl.load(b_at, in_b, 0)
        if TERM == "product":
            total += x * y
        elif TERM == "distance":
            total += tl.abs(x - y)
        else:
            total += tl.where(mine > y, x, 0) - tl.where(mine < y, x, 0)
        a_at += a_r
        b_at += b_r
    tl.store(out + at, total, in_a & in_b)
