"""Choices that were made for one pretrained model in training, and that tagging must repeat.

A model file lists those that are on, and one that it does not list is off.
"""

from typing import Any


def saved_switches(**switches: bool) -> dict[str, bool]:
    return {name: True for name, is_on in switches.items() if is_on}


def restored_switch(record: dict[str, Any], name: str) -> bool:
    is_on = record.get(name, False)
    if not isinstance(is_on, bool):
        raise ValueError(f"its setting {name} is malformed")
    return is_on
