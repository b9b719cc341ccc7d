import networkx as nx
import pytest
import torch
from graph_samples import as_data
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from ptgeo.datasets import DataOptions, from_smiles, load_task
from ptgeo.loader import DataLoader
from ptgeo.models import Features, create
from ptgeo.testing import assert_equivariant
from ptgeo.train.muon import optimizer_for

ZOO = [(name, {}) for name in ("ptensor", "ptensor2", "schur", "ptensor-paper", "cin", "gine")]
ZOO += [("ptensor2", {"hops": 2}), ("ptensor", {"residual": True})]
zoo = pytest.mark.parametrize(("name", "options"), ZOO, ids=str)
C60 = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c9c4c4c9c%10c5c5c1c1c6"
    "c6c%11c2c2c7c3c3c8c4c4c9c5c1c1c6c2c3c41"
)
CAGES = ["C1CC2CCC1C2", "C1CCC2(CC1)OCCO2", "C12C3C4C1C5C2C3C45", C60]
PLAIN = ["c1ccccc1", "CC", "C", "[Na+].[Cl-]", "Cc1ccc2ncccc2c1"]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return load_task(None, DataOptions(root=str(tmp_path_factory.mktemp("data"))))


def small(name, features, options):
    rings = {} if name == "gine" else {"max_ring": 6}
    return create(name, features, 2, channels=8, layers=2, **rings, **options).double()


def batch_of(model, smiles):
    return Batch.from_data_list([model.transform(from_smiles(s)) for s in smiles])


def warmed(name, features, options):
    """A model in evaluation mode whose norms have seen molecules, so no layer is idle."""
    model = small(name, features, options)
    for _ in range(10):
        model(batch_of(model, PLAIN + CAGES[:3]))
    return model.eval()


@zoo
def test_relabelling_changes_nothing(task, name, options):
    model = warmed(name, task.features, options)
    for smiles in CAGES:
        assert_equivariant(model, from_smiles(smiles))


@zoo
def test_one_result_alone_and_in_a_batch(task, name, options):
    model = warmed(name, task.features, options)
    together = model(batch_of(model, PLAIN))
    assert together.shape == (5, 2)
    assert len(together[:, 0].unique()) == 5
    assert_close(torch.cat([model(model.transform(from_smiles(s))) for s in PLAIN]), together)
    assert_close(model(batch_of(model, PLAIN[::-1])).flip(0), together)


@zoo
@pytest.mark.parametrize("smiles", [["CC", "CO"], ["c1ccccc1", "CC"], ["C1CC1"], ["C"]], ids=str)
def test_a_batch_with_one_ring_or_none_trains(task, name, options, smiles):
    model = small(name, task.features, options)
    model(batch_of(model, smiles)).sum().backward()
    assert [key for key, p in model.named_parameters() if p.grad is None] == []
    assert all(p.grad.isfinite().all() for p in model.parameters())
    assert all(buffer.isfinite().all() for buffer in model.buffers())


@zoo
def test_prepare_builds_every_plan(task, name, options, monkeypatch):
    model = small(name, task.features, options)
    batch = model.prepare(batch_of(model, PLAIN))
    expected = model.eval()(batch_of(model, PLAIN))
    monkeypatch.setattr("ptgeo.ops.ragged.lasting", None)  # any further plan would raise
    assert_close(model(batch), expected)


@zoo
def test_graphs_with_numbers_or_with_nothing(name, options):
    graph = as_data(nx.house_graph(), x=torch.randn(5, 3), graph_attr=torch.ones(1, 2))
    graph.edge_attr = torch.randn(6, 4).repeat(2, 1)
    model = small(
        name, Features(node_channels=3, edge_channels=4, graph_channels=2), options
    ).eval()
    before = model(model.transform(graph))
    graph.graph_attr = -graph.graph_attr
    assert not before.allclose(model(model.transform(graph)))

    model = small(name, Features(), options).eval()
    bare = [Data(edge_index=graph.edge_index[:, :n], num_nodes=m) for n, m in ((12, 5), (0, 0))]
    out = model(Batch.from_data_list([model.transform(data) for data in bare]))
    assert out.shape == (2, 2)
    assert out.isfinite().all()


@pytest.mark.parametrize("name", [name for name, options in ZOO if not options])
def test_learns_a_property_of_real_molecules(task, name):
    widths = {"patch_channels": 8} if name == "ptensor2" else {}
    model = create(name, task.features, 1, channels=24, layers=2, **widths)
    graphs, split = model.transform.lift(task.graphs), task.splits[0]
    train, held = graphs[split.train[:640]], next(iter(DataLoader(graphs[split.val], 200)))
    optimizer = optimizer_for(model, type(model.recipe)(lr=0.01))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, total_iters=100)
    for _ in range(5):
        for batch in DataLoader(train, 32, shuffle=True):
            optimizer.zero_grad()
            (model(batch) - batch.y).abs().mean().backward()
            optimizer.step()
            schedule.step()
    error = (model.eval()(held) - held.y).abs().mean()
    assert error < 0.5 * (held.y - held.y.median()).abs().mean()


@pytest.mark.parametrize("name", ["ptensor", "ptensor2", "schur"])
def test_a_porphyrin_is_not_blown_up_by_its_many_rings(task, name):
    model = create(name, task.features, 1, channels=16)
    for batch in DataLoader(model.transform.lift(task.graphs)[:640], 16):
        model(batch)
    porphyrin = batch_of(model, ["C1=CC2=CC3=CC=C(N3)C=C4C=CC(=N4)C=C5C=CC(=CC1=N2)N5"])
    assert len(porphyrin.atoms("ring")) > 10
    assert model.eval().embed(porphyrin).norm() < model.embed(batch).norm(dim=1).max() * 20


@pytest.mark.parametrize("residual", [False, True])
def test_a_block_whose_output_is_all_dropped_leaves_only_the_residual(task, residual):
    model = small("ptensor", task.features, {"residual": residual, "block_dropout": 1.0})
    batch, (rings, block, _) = batch_of(model, PLAIN), model.blocks
    state = model.inputs(batch)
    state |= rings(state, batch)
    kept = {name: x * residual for name, x in state.items()}
    assert_close(block(state, batch), kept)
    assert not any(x.equal(kept[name]) for name, x in block.eval()(state, batch).items())


def test_the_papers_model_has_its_published_size():
    model = create("ptensor-paper", Features(node_categories=(28,), edge_categories=(4,)), 1)
    assert sum(p.numel() for p in model.parameters()) == 1_761_558


@pytest.mark.parametrize("name", ["ptensor", "ptensor2", "schur", "cin"])
def test_defaults_fit_the_usual_budget_on_zinc(name):
    model = create(name, Features(node_categories=(28,), edge_categories=(4,)), 1)
    assert sum(p.numel() for p in model.parameters()) <= 500_000


@pytest.mark.parametrize(
    ("name", "options", "apart"),
    [("gine", {}, False), ("ptensor", {"max_ring": 4}, True), ("ptensor2", {"hops": 1}, True)],
)
def test_the_rook_and_shrikhande_graphs(name, options, apart):
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    steps = [(1, 0), (0, 1), (1, 1)]
    shrikhande = nx.Graph(((a, b), ((a + i) % 4, (b + j) % 4)) for a, b in rook for i, j in steps)
    model = create(name, Features(), 4, channels=8, layers=2, **options).double().eval()
    one, other = (model(model.transform(as_data(graph))) for graph in (rook, shrikhande))
    assert one.allclose(other, rtol=1e-9) != apart


def test_graphs_without_atoms_name_the_transform(task):
    with pytest.raises(TypeError, match=r"model\.transform"):
        small("ptensor", task.features, {})(from_smiles("CC"))
