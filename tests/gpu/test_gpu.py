import copy
import os
import subprocess
import sys

import pytest
import torch
from layer_cases import LAYERS, LIFT, MODELS, C, molecules, results, small_model
from torch.testing import assert_close

from ptgeo import Atoms, Overlap, atom_matmul, gather, nn, pool_graphs

pytestmark = pytest.mark.gpu

SYLO = {
    "sylo": nn.functional.crosshair_similarity,
    "sylo-cosine": nn.functional.crosshair_cosine_similarity,
    "sylo-l1": nn.functional.crosshair_l1_similarity,
    "sylo-l2": nn.functional.crosshair_l2_similarity,
}
NAMES = [*LAYERS, *SYLO, *(f"model {name}" for name in MODELS)]
SCATTERS = {"conv-max", "conv-softmax", "model cin", "model gine"}  # PyG's adds atomically
each = pytest.mark.parametrize("name", NAMES)


def job(name, rings=(3, 0, 1, 4) * 4):
    """A module and its inputs, in float64 on the CPU, with no plan built."""
    if name in SYLO:
        x = torch.randn(3, 2, 37, 37, dtype=torch.float64)
        return nn.Sylo(2, 3, 37, 2, symmetry="cross", similarity=SYLO[name]).double(), [x]
    if name in LAYERS:
        x = LAYERS[name].input(molecules(*rings), torch.float64)
        return LAYERS[name].build(C).double(), [x, molecules(*rings)]
    model = small_model(name.removeprefix("model ")).double()
    return model, [molecules(*rings, lift=model.transform)]


def moved(module, inputs, device, dtype=torch.float64):
    def move(x):
        if isinstance(x, torch.Tensor):
            return x.detach().to(device, dtype).requires_grad_()
        return copy.copy(x).to(device)

    return copy.deepcopy(module).to(device, dtype), *map(move, inputs)


@each
@pytest.mark.parametrize("rings", [(3, 0, 1, 4) * 4, (0, 1), (0, 0)], ids=sum)
def test_equals_the_cpu(device, name, rings):
    module, inputs = job(name, rings)
    expected = results(*moved(module, inputs, "cpu"))
    found = results(*moved(module, inputs, device))
    assert found["out"].device.type == device.type
    assert_close(found, expected, check_device=False)
    single = results(*moved(module, inputs, device, torch.float32))["out"].cpu()
    assert (single - expected["out"]).norm() <= 1e-3 * expected["out"].norm()


@each
def test_a_prepared_batch_moves_and_runs_without_waiting(device, no_waiting, name):
    module, inputs = job(name)
    expected, layer = results(*moved(module, inputs, "cpu")), module.to(device)
    nn.prepare(layer, inputs[-1])
    if device.type == "cuda":
        inputs = [(x.detach() if torch.is_tensor(x) else x).pin_memory() for x in inputs]
    with no_waiting():
        inputs = [x.to(device, non_blocking=True) for x in inputs]
        found = results(layer, *(x.requires_grad_() if torch.is_tensor(x) else x for x in inputs))
    assert_close(found, expected, check_device=False)


@each
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast(device, name, dtype):
    module, *inputs = moved(*job(name), device, torch.float32)
    expected = module(*inputs)
    with torch.autocast(device.type, dtype):
        out = module(*inputs)
    assert (out - expected).norm() <= 0.1 * expected.norm()
    out.float().mean().backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_sums_are_taken_in_float32(device, dtype):
    whole, square = Atoms([range(4096)], device=device), Atoms([range(300)], device=device)
    nodes = Atoms(torch.arange(4096)[:, None], device=device)
    x, y = (torch.ones(rows, 1, dtype=dtype, device=device) for rows in (4096, 300**2))
    with torch.autocast(device.type, dtype):
        assert pool_graphs(x, whole, 1).item() == 4096
        assert gather(x, Overlap(nodes, whole), 0, 0, pair_weight=x).item() == 4096
        assert (atom_matmul(y, y, square) == 300).all()


@each
def test_results_repeat_to_the_bit(device, name):
    arguments = moved(*job(name, (3, 0, 1, 4) * 64), device, torch.float32)
    torch.use_deterministic_algorithms(name in SCATTERS, warn_only=True)
    try:
        first, *others = (results(copy.deepcopy(arguments[0]), *arguments[1:]) for _ in range(3))
    finally:
        torch.use_deterministic_algorithms(False)
    assert_close(others, [first] * 2, atol=0, rtol=0)


def test_atoms_are_found_for_a_batch_that_is_already_there(device):
    batch = LIFT(molecules(2, 3, lift=None).to(device))
    assert batch.overlap("bond", "ring").edge_index.device.type == device.type
    assert batch.atoms("ring").tolist() == molecules(2, 3).atoms("ring").tolist()


LAUNCH = """
import sys, torch, ptgeo
whole = ptgeo.Atoms([range(5)], device="cuda")
print(ptgeo.pool_graphs(torch.ones(5, 1, device="cuda"), whole, 1).item())
print("ptgeo.kernels.triton.sums" in sys.modules)
"""


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("compiler", [True, False])
def test_triton_is_the_default_if_there_is_a_c_compiler(compiler, tmp_path):
    pytest.importorskip("triton")
    env = os.environ | {"PTGEO_TRITON": "", "TRITON_CACHE_DIR": str(tmp_path)}
    env |= {} if compiler else {"CC": str(tmp_path / "missing")}
    out = subprocess.check_output([sys.executable, "-c", LAUNCH], env=env, text=True)
    assert out.split() == ["5.0", str(compiler and torch.cuda.get_device_capability() >= (8, 0))]


def test_a_compiled_layer(device):
    torch.compiler.reset()
    layer, x, batch = moved(*job("conv"), device, torch.float32)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    expected = results(layer, x, nn.prepare(layer, batch))
    assert_close(results(compiled, x, batch), expected, atol=1e-3, rtol=1e-3)
