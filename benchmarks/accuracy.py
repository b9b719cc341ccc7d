"""Test scores and wall time of `ptgeo train` and `chemprop train`, both with default settings.

    python benchmarks/accuracy.py esol lipo bbbp tox21 --out runs/accuracy

Both get the same file and the same scaffold split, and are scored by the same code. A repeated
command goes on where it stopped.
"""

import argparse
import csv
import json
import shutil
import statistics
import sys
from pathlib import Path

import torch
from predict import run
from timing import table

from ptgeo.datasets import DataOptions, Task, load_task
from ptgeo.train.metrics import score


def target_columns(task: Task) -> list[str]:
    return [f"y{n}" for n in range(len(task.targets.names))]


def write_split(task: Task, source: Path, path: Path) -> None:
    """The readable rows of `source`, as SMILES, part and targets, with the test rows last."""
    with source.open(newline="") as file:
        smiles = [row["smiles"].strip() for row in csv.DictReader(file)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["smiles", "part", *target_columns(task)])
        for part, numbers in task.splits[0]._asdict().items():
            for row, y in zip(task.rows[numbers], task.graphs.y[numbers].tolist(), strict=True):
                writer.writerow([smiles[row], part, *(v if v == v else "" for v in y)])


def ptgeo(task: Task, data: Path, out: Path, seed: int, _: str) -> tuple[float, Path]:
    flags = ["--split", "part", "--seed", seed, "--root", out.with_suffix(".cache"), "--overwrite"]
    command = [sys.executable, "-m", "ptgeo", "train", data, "--out", out, *flags]
    return run(*command, "--target", *target_columns(task))[0], out / "test.csv"


def chemprop(task: Task, data: Path, out: Path, seed: int, program: str) -> tuple[float, Path]:
    kind = "regression" if task.targets.kind == "regression" else "classification"
    flags = ["--splits-column", "part", "-t", kind, "--pytorch-seed", seed, "--data-seed", seed]
    seconds, _ = run(program, "train", "-i", data, "-o", out, *flags)
    return seconds, out / "model_0" / "test_predictions.csv"


def test_score(task: Task, predictions: Path) -> float:
    """Both programs write the test rows in order; ptgeo puts the labels beside them."""
    with predictions.open(newline="") as file:
        rows = list(csv.DictReader(file))
    ending = "_pred" if "y0_pred" in rows[0] else ""
    predicted = [[float(row[name + ending]) for name in target_columns(task)] for row in rows]
    y = task.graphs.y[task.splits[0].test]
    return score(torch.tensor(predicted), y, task.targets)[task.targets.metric]


def compare(name: str, args: argparse.Namespace) -> dict[str, object]:
    task = load_task(name, DataOptions(root=args.root, split="scaffold"))
    (source,) = Path(args.root, name, "raw").glob("*.csv")
    write_split(task, source, data := args.out / f"{name}.csv")
    results: dict[str, list[list[float]]] = {}
    for seed in range(args.seeds):
        for train in (ptgeo, chemprop) if args.chemprop else (ptgeo,):
            out = args.out / f"{name}-{train.__name__}-{seed}"
            if not (kept := out.with_suffix(".json")).exists():
                seconds, predictions = train(task, data, out, seed, args.chemprop)
                kept.write_text(json.dumps([test_score(task, predictions), seconds]))
            results.setdefault(train.__name__, []).append(json.loads(kept.read_text()))
    row: dict[str, object] = {"Set": name, "Metric": task.targets.metric}
    for program, each in results.items():
        scores, seconds = zip(*each, strict=True)
        spread = f" ± {statistics.stdev(scores):.3f}" if len(scores) > 1 else ""
        row[program] = f"{statistics.mean(scores):.3f}{spread}"
        row[f"{program}, s"] = statistics.mean(seconds)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="names of MoleculeNet sets")
    parser.add_argument("--root", default="datasets")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--chemprop", default=shutil.which("chemprop"), help="its executable")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print(table([compare(name, args) for name in args.sets]))


if __name__ == "__main__":
    main()
