"""The default model: P-tensors of order 0 on nodes and bonds, and of order 1 on rings."""

import torch

from ptgeo.data import AtomData
from ptgeo.features import Features
from ptgeo.models.base import Recipe, register
from ptgeo.models.network import Network, Readout, State, rings
from ptgeo.nn import MLP, BatchNorm, Gather, Lift, Linmaps, On, Pool, PtensorConv, PtensorLinear

ORDERS = {"node": 0, "bond": 0, "ring": 1}


def _from_nodes(c: int, target: str) -> On:
    """Gives each row its own node, and the sum of its atom's nodes."""
    return On(PtensorConv(c, c, 0, 1, maps=["->i", "->I"], bias=False), "node", target)


class Rings(torch.nn.Module):
    """Starts each ring from its nodes. The sum over them tells it its size."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.lift = _from_nodes(c, "ring")

    def forward(self, state: State, batch: AtomData) -> State:
        return {"ring": self.lift(state["node"], batch)}


class Block(torch.nn.Module):
    """Makes a message at each end of each bond and at each node of each ring, and delivers them.

    Rings are averaged, never summed: a node of a porphyrin lies in twenty, and sums over those
    would grow from block to block far past anything seen in training.
    """

    def __init__(
        self, c: int, in_ring: torch.nn.Module, *, residual: bool = False, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.residual, self.dropout = residual, torch.nn.Dropout(dropout)
        self.node_to_end = _from_nodes(c, "bond")
        self.bond_to_end = On(PtensorLinear(c, c, 0, 1, bias=False), "bond")
        self.node_to_ring = On(Lift(1), "ring")
        self.bond_to_ring = On(Gather(0, 1), "bond", "ring", contained=True)
        self.in_ring = On(in_ring, "ring")
        self.end_norm, self.ring_norm = BatchNorm(c, relu=True), BatchNorm(c, relu=True)
        self.end_to_node = On(Pool(1, to="node"), "bond")
        self.end_to_bond = On(Linmaps(1, 0), "bond")
        self.ring_to_node = On(Pool(1, to="node", reduce="mean"), "ring")
        self.node, self.bond, self.ring = MLP(3 * c, 2 * c, c), MLP(c, c), MLP(c, c)

    def forward(self, state: State, batch: AtomData) -> State:
        node, bond, ring = state["node"], state["bond"], state["ring"]
        ends = self.end_norm(self.node_to_end(node, batch) + self.bond_to_end(bond, batch))
        seen = [ring, self.node_to_ring(node, batch), self.bond_to_ring(bond, batch)]
        around = self.ring_norm(self.in_ring(torch.cat(seen, 1), batch))
        heard = [node, self.end_to_node(ends, batch), self.ring_to_node(around, batch)]
        new = {
            "node": self.dropout(self.node(torch.cat(heard, 1))),
            "bond": self.dropout(self.bond(self.end_to_bond(ends, batch))),
            "ring": self.dropout(self.ring(around)),
        }
        return {name: state[name] + x for name, x in new.items()} if self.residual else new


@register("ptensor")
class PtensorNet(Network):
    """Messages between nodes, bonds and chordless cycles.

    Args:
        residual: Whether each block adds to the layers, rather than replacing them.
        block_dropout: The share of each block's output that is dropped in training.
    """

    recipe = Recipe(lr=8e-3, weight_decay=0.05, settle=0.1)

    def __init__(
        self,
        features: Features,
        out_channels: int,
        *,
        channels: int = 64,
        layers: int = 4,
        max_ring: int | None = None,
        dropout: float = 0.0,
        residual: bool = False,
        block_dropout: float = 0.0,
    ) -> None:
        blocks = [
            Block(channels, self.in_ring(channels), residual=residual, dropout=block_dropout)
            for _ in range(layers)
        ]
        super().__init__(
            features,
            out_channels,
            channels=channels,
            families={"ring": rings(features, max_ring)},
            blocks=[Rings(channels), *blocks],
            readout=Readout(ORDERS, channels, features.graph_channels),
            dropout=dropout,
        )

    @staticmethod
    def in_ring(channels: int) -> torch.nn.Module:
        """The linear layer within each ring, from three times `channels`."""
        return PtensorLinear(3 * channels, channels, 1, 1, reduce="mean", bias=False)
