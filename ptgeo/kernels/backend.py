"""Which implementation of a kernel serves a tensor, and where its output lives."""

import functools
import os
from importlib import import_module

import numpy as np
import torch
from torch import Tensor

_HUGE_PAGE_BYTES = 4 << 20


def use_triton(tensor: Tensor) -> bool:
    """Triton serves CUDA tensors where it can; `PTGEO_TRITON=0` or `1` overrules that."""
    if not tensor.is_cuda:
        return False
    choice = os.environ.get("PTGEO_TRITON")
    return choice == "1" if choice else _triton_runs(tensor.get_device())


@functools.cache
def _triton_runs(device: int) -> bool:
    """It must be installed, find a C compiler for its driver, and have Ampere or newer."""
    try:
        with torch.cuda.device(device):
            target = import_module("triton.runtime").driver.active.get_current_target()
    except Exception:  # a missing package, compiler or header each raises an error of its own
        return False
    return target.backend == "cuda" and target.arch >= 80


def widen(x: Tensor) -> Tensor:
    """`x` in the precision that sums are taken in, which is float32 at the least."""
    return x if x.element_size() >= 4 else x.float()


def empty(rows: int, columns: int, like: Tensor) -> Tensor:
    """An unwritten matrix. NumPy asks for huge pages, which makes a large one faster to fill."""
    size = rows * columns * like.element_size()
    if size < _HUGE_PAGE_BYTES or not like.is_cpu:
        return like.new_empty((rows, columns))
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    storage = torch.from_numpy(memory[start : start + size]).untyped_storage()
    return like.new_empty(0).set_(storage, 0, (rows, columns), (columns, 1))
