"""The minimum cut of a voxel grid. This is the only file that imports PyMaxflow, which is under the GPL."""

from collections.abc import Mapping

import numpy as np

FACE_STEPS = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def minimum_cut(preference: np.ndarray, edge_costs: Mapping[tuple[int, ...], np.ndarray | float]) -> np.ndarray:
    """The mask that gathers the most `preference`, less the cost of the edges that it cuts.

    `edge_costs[step]` is the cost of separating each voxel from the neighbour that lies one `step` away.
    """
    import maxflow

    graph = maxflow.GraphFloat(preference.size, len(edge_costs) * preference.size)
    nodes = graph.add_grid_nodes(preference.shape)
    for step, costs in edge_costs.items():
        neighbour = np.zeros((3, 3, 3))
        neighbour[tuple(np.add(step, 1))] = 1
        graph.add_grid_edges(nodes, weights=costs, structure=neighbour, symmetric=True)
    # Voxels that could go either way stay with the source, so the source is the background.
    graph.add_grid_tedges(nodes, np.maximum(-preference, 0), np.maximum(preference, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
