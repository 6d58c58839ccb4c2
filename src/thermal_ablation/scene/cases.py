"""Several cases in one scene: each keeps its own inputs and answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.scene.store import Store


class _Aside(Store):
    """It refers to its case's node, and so never passes to another node that gets the same ID."""

    def __init__(self, store: Store, case: Any) -> None:
        super().__init__(store.scene, store.name)
        self.outputs = Outputs(store.scene, store.name, case)

    @property
    def parameter_node(self) -> Any:
        return self.outputs.node("aside", "vtkMRMLScriptedModuleNode", "Case")


@dataclass(frozen=True)
class CaseParts:
    """What belongs to the case that the node in `role` identifies."""

    role: str
    nodes: Sequence[str]
    segments: Sequence[str]
    values: Sequence[str]

    def switch(self, store: Store, case: Any) -> None:
        """Put the present case aside, and bring back what `case` had. Choices made before any case stay."""
        earlier = store.node(self.role)
        if earlier is not None:
            self._copy(store, _Aside(store, earlier))
        if case is not None and _Aside(store, case).outputs.find("aside"):
            self._copy(_Aside(store, case), store)
        elif earlier is not None or store.answer:
            self._copy(None, store)
        store.set_node(self.role, case)

    def _copy(self, source: Store | None, target: Store) -> None:
        for role in self.nodes:
            target.set_nodes(role, source.nodes(role) if source else [])
        for role in self.segments:
            target.set_segments(role, source.segments(role) if source else [])
        for key in ("answer", "answer_inputs", *self.values):
            target.set_value(key, source and source.value(key))
