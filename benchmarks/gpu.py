"""Runs the GPU tests, then times the stock and Triton kernels, forward and backward.

    python benchmarks/gpu.py
    python benchmarks/gpu.py --device cpu --graphs 4 --sylo 11    # tries this script, and no GPU

It needs torch, PyG, Triton, Numba, networkx and pytest, but no data, and ptgeo need not be
installed. "% of copy" is the least traffic that the work needs, each input read and each output
written once, as a share of what a large copy moves in the same time.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
sys.path[1:1] = [str(ROOT), str(ROOT / "tests")]

import maps
import sylo
import torch
from layer_cases import molecules
from timing import measure, table
from torch_geometric.data import Batch

import ptgeo

Row = dict[str, object]
KERNELS = {"stock": "0", "Triton": "1"}
CHANNELS = 64


def run_tests(device: str) -> int:
    """One thread, so that the CPU loops that give the right values compile only once."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PTGEO_TEST_DEVICE": device, "OMP_NUM_THREADS": "1", "PYTHONPATH": path}
    options = "-q -rs --tb=short --show-capture=no --confcutdir tests/gpu tests/gpu"
    command = [sys.executable, "-m", "pytest", *options.split()]
    return subprocess.run(command, cwd=ROOT, env=env).returncode


def bandwidth(device: str) -> float:
    """Bytes read and written in a second, by a copy that no cache can hold."""
    source, target = torch.ones(2, 1 << 27, device=device)
    return 2 * source.nbytes / measure(copy=lambda: target.copy_(source))["copy"]


def each_kernel(work: maps.Work, **rivals: maps.Work) -> dict[str, float]:
    seconds = measure(**rivals)
    for name, switch in KERNELS.items():
        with patch.dict(os.environ, PTGEO_TRITON=switch):
            seconds |= measure(**{name: work})
    return seconds


def columns(seconds: dict[str, float], heading: str, value: Callable[[float], float]) -> Row:
    return {f"{name}, {heading}": value(seconds[name]) for name in KERNELS}


def layer_row(case: maps.Case, batch: Batch, speed: float) -> Row:
    atoms = batch.atoms(case.source)
    x = torch.randn(atoms.num_rows(case.in_order), CHANNELS, device=atoms.device).requires_grad_()
    ours = maps.ours(case, batch, x)
    layer = each_kernel(ours["layer"], plain=maps.plain(case, batch, x)["layer"])
    traffic = x.nbytes + ours["forward"]().nbytes
    return (
        {"Layer": str(case), "index_add_, ms": 1e3 * layer["plain"]}
        | columns(layer, "x", lambda time: layer["plain"] / time)
        | columns(each_kernel(ours["forward"]), "% of copy", lambda t: 100 * traffic / t / speed)
    )


def product_row(batch: Batch, speed: float) -> Row:
    atoms = batch.atoms("cycles")
    x = torch.randn(atoms.num_rows(2), CHANNELS, device=atoms.device)
    y = torch.randn_like(x).requires_grad_()
    seconds = each_kernel(maps.training(lambda: ptgeo.atom_matmul(x, y, atoms), y))
    row = {"Product": "atom_matmul, cycles"} | columns(seconds, "ms", lambda time: 1e3 * time)
    return row | columns(seconds, "% of copy", lambda time: 100 * 5 * x.nbytes / time / speed)


def sylo_row(case: tuple[str, int, int, int, int, int], device: str, speed: float) -> Row:
    found = sylo.run(case, device, rounds=3)
    ms = {"stock": found["ptgeo ms"], "Triton": found.get("triton ms", found["ptgeo ms"])}
    _, batch, inputs, outputs, nodes, _ = case
    traffic = 4 * 2 * batch * (inputs + outputs) * nodes**2
    return (
        {key: value for key, value in found.items() if isinstance(value, str)}
        | {"broadcast, ms": found["broadcast ms"]}
        | columns(ms, "x", lambda time: found["broadcast ms"] / time)
        | columns(ms, "% of copy", lambda time: 1e5 * traffic / time / speed)
    )


def show(title: str, rows: list[Row]) -> None:
    ratios = [key for key in rows[0] if key.endswith(", x")]
    means = {key: statistics.geometric_mean(row[key] for row in rows) for key in ratios}
    summary = [{next(iter(rows[0])): "Geometric mean", **means}] if means else []
    print(f"\n{title}\n\n{table(rows + summary)}", flush=True)


def main() -> int:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--graphs", type=int, nargs="+", default=[128, 2048], help="batch sizes")
    parser.add_argument("--sylo", type=int, nargs="+", default=range(len(sylo.CASES)), help="rows")
    parser.add_argument("--no-tests", action="store_true")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU; --device cpu tries this script without one")
    failed = 0 if args.no_tests else run_tests(args.device)

    torch.manual_seed(0)
    speed = bandwidth(args.device)
    name = "CPU, so both columns time its loops"
    name = torch.cuda.get_device_name() if args.device == "cuda" else name
    print(f"\n{name}; torch {torch.__version__}; a copy moves {speed / 1e9:,.0f} GB/s")
    for graphs in args.graphs:
        rings = [(2, 3, 3, 4, 2)[graph % 5] for graph in range(graphs)]
        batch = molecules(*rings, lift=maps.LIFT).to(args.device)
        title = f"{graphs} graphs, {CHANNELS} channels; % of copy is for the maps alone, forward"
        show(title, [layer_row(case, batch, speed) for case in maps.CASES])
        show(f"{graphs} graphs, {CHANNELS} channels", [product_row(batch, speed)])
    show("Sylo", [sylo_row(sylo.CASES[row], args.device, speed) for row in args.sylo])
    if failed:
        print("\nSome tests failed, so these times may be those of wrong results")
    return failed


if __name__ == "__main__":
    sys.exit(main())
