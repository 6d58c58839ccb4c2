"""A panel's inputs, settings and last answer, kept in the scene so that they are saved with it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, TypeVar

from thermal_ablation.errors import InputError
from thermal_ablation.io.json_file import plain
from thermal_ablation.report import Answer, Number, Status
from thermal_ablation.scene.segments import Segment
from thermal_ablation.settings import Settings

SCENE_FORMAT_VERSION = 1

SettingsType = TypeVar("SettingsType", bound=Settings)


class Store:
    """It holds nothing itself: all is in the scene's parameter node called `name`, and goes when the scene closes."""

    def __init__(self, scene: Any, name: str) -> None:
        self.scene, self.name = scene, name

    @property
    def parameter_node(self) -> Any:
        node = self.scene.GetSingletonNode(self.name, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = self.scene.CreateNodeByClass("vtkMRMLScriptedModuleNode")
            node.UnRegister(None)
            node.SetSingletonTag(self.name)
            node.SetName(self.name)
            node = self.scene.AddNode(node)
        if int(node.GetParameter("format_version") or 0) > SCENE_FORMAT_VERSION:
            raise InputError("This scene was saved by a newer release of the extension. Update it.")
        return node

    def value(self, key: str, default: Any = None) -> Any:
        text = self.parameter_node.GetParameter(key)
        return json.loads(text) if text else default

    def set_value(self, key: str, value: Any) -> None:
        """Anything that JSON can hold."""
        self.parameter_node.SetParameter("format_version", str(SCENE_FORMAT_VERSION))
        self.parameter_node.SetParameter(key, "" if value is None else json.dumps(plain(value)))

    def settings(self, settings_type: type[SettingsType]) -> SettingsType:
        return settings_type.from_dict(self.value(settings_type.__name__, {}))

    def set_settings(self, *settings: Settings) -> None:
        for group in settings:
            self.set_value(type(group).__name__, group.to_dict())

    def change_settings(self, values: Mapping[str, Any], *settings_types: type[Settings]) -> None:
        """Set fields of any of these settings by name."""
        known = {field.name for group in settings_types for field in fields(group)}
        if unknown := sorted(values.keys() - known):
            raise InputError(f"There is no setting '{unknown[0]}'. The settings are: {', '.join(sorted(known))}.")
        self.set_settings(*(group.from_dict({**self.settings(group).to_dict(), **values}) for group in settings_types))

    def node(self, role: str) -> Any:
        return self.parameter_node.GetNodeReference(role)

    def set_node(self, role: str, node: Any) -> None:
        self.set_nodes(role, [] if node is None else [node])

    def nodes(self, role: str) -> list[Any]:
        stored = self.parameter_node
        found = [stored.GetNthNodeReference(role, index) for index in range(stored.GetNumberOfNodeReferences(role))]
        return [node for node in found if node is not None]

    def set_nodes(self, role: str, nodes: Sequence[Any]) -> None:
        self.parameter_node.SetParameter("format_version", str(SCENE_FORMAT_VERSION))
        self.parameter_node.RemoveNodeReferenceIDs(role)
        for node in nodes:
            self.parameter_node.AddNodeReferenceID(role, node.GetID())

    def segment(self, role: str) -> Segment | None:
        return next(iter(self.segments(role)), None)

    def set_segment(self, role: str, segment: Segment | None) -> None:
        self.set_segments(role, [] if segment is None else [segment])

    def segments(self, role: str) -> list[Segment]:
        """Those that still exist."""
        chosen = [Segment(self.node(f"{role}{index}"), id) for index, id in enumerate(self.value(role, []))]
        return [segment for segment in chosen if segment.node is not None and segment.vtk is not None]

    def set_segments(self, role: str, segments: Sequence[Segment]) -> None:
        for index in range(max(len(segments), len(self.value(role, [])))):
            self.set_node(f"{role}{index}", segments[index].node if index < len(segments) else None)
        self.set_value(role, [segment.id for segment in segments])

    @property
    def answer(self) -> Answer | None:
        stored = self.value("answer")
        if stored is None:
            return None
        numbers = [Number(**number) for number in stored["numbers"]]
        return Answer(stored["headline"], Status(stored["status"]), numbers, stored["warnings"])

    def set_answer(self, answer: Answer | None, inputs: str = "") -> None:
        """`inputs` is the fingerprint of what the answer came from, taken when that was read."""
        self.set_value("answer", answer and asdict(answer))
        self.set_value("answer_inputs", inputs)

    def is_answer_current(self, inputs: str) -> bool:
        return self.value("answer_inputs") == inputs
