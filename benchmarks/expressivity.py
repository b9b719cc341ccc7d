"""Counts the non-isomorphic graphs that an untrained `ptensor2` tells apart, in float64.

    python benchmarks/expressivity.py sr16622.g6 sr251256.g6 --hops 1
    python benchmarks/expressivity.py brec_pairs.tsv --hops 4 --layers 4

A `.g6` file is a family, of which all pairs are compared. A `.tsv` file has a pair a row, in the
columns `category`, `g6_a` and `g6_b`. Each graph is also compared with a relabelled copy of itself,
which must not be told apart.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import networkx as nx
import torch
from timing import table
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import erdos_renyi_graph

from ptgeo.models import Features, Model, create
from ptgeo.nn import BatchNorm

TOLERANCE = 1e-10  # of the outputs' size; the table shows how far below it rounding stays


@torch.no_grad()
def untrained(hops: int, layers: int) -> Model:
    """Random weights, and norms that hold the statistics of three random graphs.

    Without statistics few ReLUs change sign between rows, and a nearly linear model averages the
    differences between regular graphs away.
    """
    options = {"channels": 16, "patch_channels": 8, "max_ring": 3, "layers": layers}
    model = create("ptensor2", Features(), 16, hops=hops, **options).double()
    for module in model.modules():
        if isinstance(module, BatchNorm):
            module.momentum = 1.0
    graphs = [Data(edge_index=erdos_renyi_graph(30, p), num_nodes=30) for p in (0.1, 0.25, 0.5)]
    model(Batch.from_data_list([model.transform(graph) for graph in graphs]))
    return model.eval()


@torch.no_grad()
def outputs(model: Model, code: str) -> Tensor:
    """The model's output for a graph in graph6, and for a relabelled copy."""
    graph = nx.from_graph6_bytes(code.encode())
    edges = torch.tensor(list(graph.edges)).t()
    copies = edges, torch.randperm(len(graph))[edges]
    graphs = (Data(edge_index=copy, num_nodes=len(graph)) for copy in copies)
    return torch.cat([model(model.transform(data)) for data in graphs])


def gap(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).norm(dim=-1) / a.norm(dim=-1)


def summary(name: str, between: Tensor, graphs: Tensor) -> dict[str, object]:
    rounding, apart = gap(graphs[:, 0], graphs[:, 1]), between > TOLERANCE
    if not (between.isfinite().all() and rounding.isfinite().all()):
        raise ArithmeticError(f"The model's outputs on {name} are not finite")
    return {
        "Graphs": name,
        "Pairs": len(between),
        "Told apart": int(apart.sum()),
        "Copies told apart": int((rounding > TOLERANCE).sum()),
        "Least gap counted": float(between[apart].min()) if apart.any() else "",
        "Largest gap of a copy": float(rounding.max()),
    }


def family(model: Model, path: Path) -> list[dict[str, object]]:
    graphs = torch.stack([outputs(model, code) for code in path.read_text().split()])
    between = [gap(graphs[i, 0], graphs[i + 1 :, 0]) for i in range(len(graphs))]
    return [summary(path.stem, torch.cat(between), graphs)]


def pairs(model: Model, path: Path) -> list[dict[str, object]]:
    groups = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        groups[row["category"]].append(
            torch.stack([outputs(model, row[k]) for k in ("g6_a", "g6_b")])
        )
    stacks = {name: torch.stack(group) for name, group in groups.items()}
    stacks["all"] = torch.cat(list(stacks.values()))
    return [summary(k, gap(s[:, 0, 0], s[:, 1, 0]), s.flatten(0, 1)) for k, s in stacks.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--hops", type=int, default=1)
    parser.add_argument("--layers", type=int, default=3)
    args = parser.parse_args()
    torch.manual_seed(0)
    model = untrained(args.hops, args.layers)
    compare = {".g6": family, ".tsv": pairs}
    print(table([row for path in args.files for row in compare[path.suffix](model, path)]))


if __name__ == "__main__":
    main()
