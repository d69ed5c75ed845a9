"""Dataclasses as JSON, with fields that the stored format names.

A record always has the fields of its first version. A later field is written only where it differs from
its default, which must be what earlier files meant. So an object that uses no later field has the JSON that
it always had, and whatever is derived from that JSON, such as an engine's fingerprint, stays the same.
"""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from hwgen.errors import HwgenError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

# What `json` gives and takes.
Json = dict[str, Any]
_T = TypeVar("_T", bound="DataclassInstance")
_JSON_TYPES: dict[type, tuple[type, ...]] = {float: (int, float), tuple: (list, tuple)}


@dataclass(frozen=True)
class Record:
    """`first` and `later` give each field's type: bool, int, float, str, or a flat tuple."""

    title: str
    first: Mapping[str, type]
    later: Mapping[str, type] = field(default_factory=dict)

    def write(self, value: "DataclassInstance") -> Json:
        fields = {name: getattr(value, name) for name in self.first}
        for each in dataclasses.fields(value):
            if each.name not in self.first and (held := getattr(value, each.name)) != each.default:
                if each.name not in self.later:
                    raise TypeError(f"the format of {self.title} does not name the field {each.name}")
                fields[each.name] = held
        return json.loads(json.dumps(fields))

    def read(self, kind: type[_T], fields: object) -> _T:
        types = {**self.first, **self.later}
        if not isinstance(fields, dict) or not self.first.keys() <= fields.keys():
            raise HwgenError(f"{self.title} must have the fields {', '.join(self.first)}")
        for name, held in fields.items():
            if name not in types:
                hint = "if a later release wrote this, upgrade hwgen"
                raise HwgenError(f"{self.title} cannot have the field {name!r}", hint=hint)
            if type(held) not in _JSON_TYPES.get(types[name], (types[name],)):
                raise HwgenError(f"in {self.title}, {name} cannot be {held!r}")
        return kind(**{name: tuple(held) if types[name] is tuple else held for name, held in fields.items()})
