"""The examples, run small: those on benchmarks get tiny raw files in each benchmark's format."""

import pickle
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch
from rdkit import Chem
from train.toy import SMILES

from ptgeo.cli import main
from ptgeo.datasets import MOLECULE_FEATURES, from_smiles
from ptgeo.models import MODELS, create
from ptgeo.testing import assert_equivariant
from ptgeo.train import Run

EXAMPLES = Path(__file__).parents[2] / "examples"
MOLECULES = [Chem.MolFromSmiles(smiles) for smiles in SMILES[::3]]


def write(name, lines):
    path = Path("data", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def zinc():
    graphs = [
        {
            "atom_type": torch.tensor([atom.GetAtomicNum() for atom in molecule.GetAtoms()]),
            "bond_type": torch.from_numpy(Chem.GetAdjacencyMatrix(molecule)),
            "logP_SA_cycle_normalized": torch.tensor([molecule.GetNumAtoms() / 7]),
        }
        for molecule in MOLECULES
    ]
    for number, part in enumerate(("train", "val", "test")):
        write(f"zinc/raw/{part}.index", [",".join(map(str, range(10)))])
        Path(f"data/zinc/raw/{part}.pickle").write_bytes(pickle.dumps(graphs[number::3]))


def moleculenet():
    rows = (f"{-len(smiles) / 7},{smiles}" for smiles in SMILES[::3])
    write("esol/raw/delaney-processed.csv", ["measured,smiles", *rows])


def tu():
    owners, edges = [], []
    for number, molecule in enumerate(MOLECULES, start=1):
        pairs = torch.from_numpy(Chem.GetAdjacencyMatrix(molecule)).nonzero() + len(owners) + 1
        edges += [f"{a}, {b}" for a, b in pairs.tolist()]
        owners += [number] * molecule.GetNumAtoms()
    write("MUTAG/raw/MUTAG_A.txt", edges)
    write("MUTAG/raw/MUTAG_graph_indicator.txt", owners)
    write("MUTAG/raw/MUTAG_node_labels.txt", (node % 3 for node in range(len(owners))))
    write("MUTAG/raw/MUTAG_graph_labels.txt", ((-1) ** n for n in range(len(MOLECULES))))


def sizes():
    rows = (f"{smiles},{len(smiles)}" for smiles in SMILES[::3])
    Path("sizes.csv").write_text("\n".join(["smiles,size", *rows]))


@pytest.fixture
def run(monkeypatch, capsys):
    def printed_by(name, *flags):
        monkeypatch.setattr(sys, "argv", [name, *flags])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return printed_by


@pytest.mark.parametrize(
    ("raw_files", "flags", "printed"),
    [
        (zinc, [], r"Test MAE \d"),
        (moleculenet, [], r"aspirin: log solubility -?\d\S* \+- \d"),
        (tu, ["--folds", "2"], r"ptensor: accuracy \d\S* \+- \d"),
    ],
)
def test_example(raw_files, flags, printed, run):
    raw_files()
    assert re.search(printed, run(raw_files.__name__, "--root", "data", "--epochs", "1", *flags))


def hiv():
    rows = (f"{smiles},CI,{number % 2}" for number, smiles in enumerate(SMILES))
    write("hiv/raw/HIV.csv", ["smiles,activity,HIV_active", *rows])


@pytest.mark.parametrize(
    ("raw_files", "recipe", "layers"), [(zinc, "zinc_long", 4), (hiv, "hiv", 2)]
)
def test_recipe(raw_files, recipe, layers):
    raw_files()
    config = ["--config", str(EXAMPLES / f"{recipe}.yaml"), "--split", "random"]
    main(["train", *config, "--root", "data", "--epochs", "1", "--out", "run"])
    assert Run.load("run").blueprint.options["layers"] == layers


def test_quickstart_learns(run):
    sizes()
    *val, _ = map(float, re.findall(r"MAE (\S+)", run("quickstart", "sizes.csv", "--epochs", "12")))
    assert val[-1] < val[0]


def test_custom_network(run, monkeypatch):
    sizes()
    assert re.search(r"Test MAE \d", run("custom_network", "sizes.csv", "--epochs", "1"))
    model = create("ring-net", MOLECULE_FEATURES, 1)
    assert_equivariant(model, [from_smiles("NCCc1c[nH]c2ccccc12")], trials=2)

    del MODELS["ring-net"]
    monkeypatch.setattr(sys, "path", sys.path.copy())
    plugin = ["--plugin", str(EXAMPLES / "custom_network.py"), "--model", "ring-net"]
    main(["train", "sizes.csv", *plugin, "--set", "channels=8", "--epochs", "1", "--out", "own"])
    assert Run.load("own").predict(["c1ccccc1"]).isfinite().all()


def test_explain(run):
    printed = run("explain", "Cc1ccccc1[N+](=O)[O-]", "--epochs", "1", "--molecules", "40")
    assert re.search(r"ring: \[1, 2, 3, 4, 5, 6\] [01]\.\d", printed)
    assert Path("explanation.png").read_bytes().startswith(b"\x89PNG")
