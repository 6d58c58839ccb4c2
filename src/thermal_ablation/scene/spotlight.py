"""One panel's results in the views at a time: another's lesion would be taken for this one's."""

from thermal_ablation.scene.outputs import drawn_nodes, show_if
from thermal_ablation.scene.store import Store

_HIDDEN = "ThermalAblation.HiddenForOtherPanel"


def show_only_this_panel(store: Store) -> bool:
    """Hide what other panels made, and demos' inputs, unless this one uses them. Says whether anything came back."""
    any_came_back = False
    for node, role in drawn_nodes(store.scene):
        belongs = _is_made_by(store, role) or store.parameter_node.HasNodeReferenceID(None, node.GetID())
        any_came_back |= show_if(node, belongs, _HIDDEN)
    return any_came_back


def _is_made_by(store: Store, role: str) -> bool:
    """A role begins with its store's name. Dotted parts may follow, and those that name no store are the same one's."""
    name = role.partition("/")[0]
    while name and name != store.name and not store.scene.GetSingletonNode(name, "vtkMRMLScriptedModuleNode"):
        name = name.rpartition(".")[0]
    return name == store.name
