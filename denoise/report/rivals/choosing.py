"""Turning what was passed as `methods` into methods."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from denoise.report.rivals.methods import Method
from denoise.subjects.kinds import Subject

Choice = str | Method | Callable[[Any], Any]
Choices = str | Mapping[str, Choice] | Iterable[Choice | Mapping[str, Choice]] | None


def built_in_methods(subject: Subject) -> dict[str, Method]:
    """Load only the table that is needed: each brings its own heavy libraries."""
    if subject.kind == "image":
        from denoise.report.rivals.images import IMAGE_METHODS

        return IMAGE_METHODS
    if subject.kind == "signal":
        from denoise.report.rivals.signals import SIGNAL_METHODS

        return SIGNAL_METHODS
    from denoise.report.rivals.recordings import RECORDING_METHODS

    return RECORDING_METHODS


def chosen_methods(methods: Choices, built_in: dict[str, Method]) -> dict[str, Method]:
    """Return the methods by name, in the order asked for."""
    groups = {"all": list(built_in), "default": [name for name, method in built_in.items() if not method.slow]}
    methods = "default" if methods is None else methods
    entries = [methods] if isinstance(methods, str | Mapping) or not isinstance(methods, Iterable) else list(methods)
    chosen: dict[str, Method] = {}

    def add(choice: Any, label: str | None = None) -> None:
        if isinstance(choice, str) and choice in built_in:
            name, method = choice, built_in[choice]
        elif isinstance(choice, Method):
            name, method = choice.label, choice
        elif callable(choice):
            name = getattr(choice, "__name__", type(choice).__name__)
            method = Method(name, choice)
        else:
            names = ", ".join([*built_in, *groups])
            raise ValueError(f"methods holds {choice!r}, which is no method for this data. Choose from {names}.")
        if label is not None:
            name, method = label, replace(method, label=label)
        if chosen.setdefault(name, method) is not method:
            raise ValueError(f"methods holds two that are called {name!r}. Pass them as {{label: callable}}.")

    for entry in entries:
        if isinstance(entry, Mapping):
            for label, choice in entry.items():
                add(choice, str(label))
        else:
            for choice in groups.get(entry, [entry]) if isinstance(entry, str) else [entry]:
                add(choice)
    if not chosen:
        raise ValueError("methods is empty. Name at least one, or leave it out.")
    return chosen
