"""Command-line flags made from a feature's settings."""

import argparse
from collections.abc import Collection
from typing import Any, TypeVar

from thermal_ablation.settings import Settings, declarations

SettingsType = TypeVar("SettingsType", bound=Settings)

MASK_HELP = "FILE#NAME picks one segment or label of several"


def add_settings(parser: argparse.ArgumentParser, settings_type: type[Settings], skip: Collection[str] = ()) -> None:
    for declared in declarations(settings_type):
        if declared.name in skip:
            continue
        options: dict[str, Any] = {"type": declared.kind, "choices": declared.choices or None}
        if declared.kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif declared.kind is tuple:
            options = {"type": float, "nargs": "+"}
        default = "" if declared.default in (None, (), "") else f" Default: {declared.default}."
        text = f"{declared.label}. {declared.help}{default}".replace("%", "%%")
        parser.add_argument(declared.flag, dest=declared.name, default=argparse.SUPPRESS, help=text, **options)


def settings_from(arguments: argparse.Namespace, settings_type: type[SettingsType]) -> SettingsType:
    return settings_type.from_dict(vars(arguments))
