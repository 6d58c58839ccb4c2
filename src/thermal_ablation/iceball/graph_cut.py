"""The minimum cut of a voxel grid. This is the only file that imports PyMaxflow, which is under the GPL."""

from collections.abc import Sequence

import numpy as np


def minimum_cut(preference: np.ndarray, edge_costs: Sequence[np.ndarray | float]) -> np.ndarray:
    """The mask that gathers the most `preference`, less the cost of the faces on its surface.

    `edge_costs[axis]` is the cost of separating each voxel from its next neighbour along that axis.
    """
    import maxflow

    graph = maxflow.GraphFloat(preference.size, 3 * preference.size)
    nodes = graph.add_grid_nodes(preference.shape)
    for step, costs in zip(np.eye(3, dtype=int), edge_costs, strict=True):
        neighbour = np.zeros((3, 3, 3))
        neighbour[tuple(1 + step)] = 1
        graph.add_grid_edges(nodes, weights=costs, structure=neighbour, symmetric=True)
    # Voxels that could go either way stay with the source, so the source is the background.
    graph.add_grid_tedges(nodes, np.maximum(-preference, 0), np.maximum(preference, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
