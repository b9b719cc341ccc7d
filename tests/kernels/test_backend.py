import contextlib
import sys
from types import SimpleNamespace

import pytest
import torch

from ptgeo.kernels import backend

ON_GPU = SimpleNamespace(is_cuda=True, get_device=lambda: 0)


def runtime(name, arch):
    active = SimpleNamespace(get_current_target=lambda: SimpleNamespace(backend=name, arch=arch))
    return SimpleNamespace(driver=SimpleNamespace(active=active))


@pytest.mark.parametrize(
    ("installed", "choice", "expected"),
    [
        (runtime("cuda", 90), "", True),
        (runtime("cuda", 90), "0", False),
        (runtime("cuda", 75), "", False),
        (runtime("cuda", 75), "1", True),
        (runtime("hip", "gfx942"), "", False),
        (None, "", False),
    ],
)
def test_triton_is_chosen_where_it_runs(monkeypatch, installed, choice, expected):
    monkeypatch.setitem(sys.modules, "triton.runtime", installed)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(backend, "_triton_runs", backend._triton_runs.__wrapped__)
    monkeypatch.setenv("PTGEO_TRITON", choice)
    assert backend.use_triton(ON_GPU) is expected
    assert not backend.use_triton(torch.ones(1))
