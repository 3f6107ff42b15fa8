"""Checks of parameters and bodies against a discovery document."""

import re
from dataclasses import dataclass
from typing import Any

from .config import Json
from .discovery import schemas
from .errors import violation

RANGES = {
    "int32": range(-(2**31), 2**31),
    "uint32": range(2**32),
    "int64": range(-(2**63), 2**63),
    "uint64": range(2**64),
}
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)"
FORMATS = {"byte": r"[-_+/A-Za-z0-9]*={0,2}", "date-time": TIMESTAMP, "google-datetime": TIMESTAMP}
TYPES: Json = {"string": str, "boolean": bool, "number": (int, float), "array": list, "object": dict, "any": object}
# The documents list enums in proto order but without numbers. Of those served, only this one has holes.
FILESTORE_STATES = (0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 12, 13)
NUMBERED_ENUMS = ("file", "iam", "cloudresourcemanager")


def enum_numbers(names: list[str]) -> dict[str, int]:
    return dict(zip(names, FILESTORE_STATES if "REVERTING" in names else range(len(names)), strict=False))


def check_parameter(name: str, spec: Json, text: str) -> None:
    if spec["type"] == "boolean":
        # gcloud sends Python's spelling.
        good = text in ("true", "false", "True", "False")
    elif spec.get("format") in RANGES:
        good = bool(re.fullmatch(r"-?[0-9]+", text)) and int(text) in RANGES[spec["format"]]
    else:
        good = text in spec.get("enum", [text]) and bool(re.fullmatch(spec.get("pattern", "(?s).*"), text))
    if not good:
        raise violation(f"Invalid value for parameter '{name}': {text!r}")


@dataclass
class Checker:
    """Returns a checked copy. Requests may use the looser forms of proto JSON, and come out in the canonical one."""

    service: str
    request: bool
    int_enums: bool = False

    def check(self, spec: Json, value: Any, where: str) -> Any:
        spec = schemas(self.service)[spec["$ref"]] if "$ref" in spec else spec
        if value is None and self.request:
            return None
        if "enum" in spec:
            return self.enum(spec["enum"], value, where)
        if spec.get("format") in RANGES:
            return self.integer(spec, value, where)
        if not isinstance(value, TYPES[spec["type"]]) or (spec["type"] == "number" and isinstance(value, bool)):
            raise violation(f"Invalid value at '{where}': expected {spec['type']}, got {value!r}")
        if spec["type"] == "array":
            return [self.check(spec["items"], item, f"{where}[{index}]") for index, item in enumerate(value)]
        if spec["type"] == "object":
            return self.members(spec, value, where)
        pattern = spec.get("pattern") or FORMATS.get(spec.get("format", ""))
        if pattern and isinstance(value, str) and not re.fullmatch(pattern, value):
            raise violation(f"Invalid value at '{where}': {value!r} must match {pattern}")
        return value

    def members(self, spec: Json, value: Json, where: str) -> Json:
        packed = schemas(self.service).get(str(value.get("@type")).rpartition(".")[2])
        if packed and "properties" not in spec:
            spec = {"properties": {**packed["properties"], "@type": {"type": "string"}}}
        result = {}
        for key, item in value.items():
            if not (member := spec.get("properties", {}).get(key, spec.get("additionalProperties"))):
                raise violation(f"Unknown name \"{key}\" at '{where}': Cannot find field.")
            result[key] = self.check(member, item, f"{where}.{key}")
        return result

    def enum(self, names: list[str], value: Any, where: str) -> Any:
        if self.request and self.service in NUMBERED_ENUMS and type(value) is int:
            value = next((name for name, number in enum_numbers(names).items() if number == value), value)
        if value not in names:
            raise violation(f"Invalid value at '{where}': {value!r} is not one of {names}")
        return enum_numbers(names)[value] if self.int_enums and self.service in NUMBERED_ENUMS else value

    def integer(self, spec: Json, value: Any, where: str) -> int | str:
        canonical = str if spec["type"] == "string" else int
        typed = type(value) is canonical or (self.request and type(value) in (str, int))
        if not (typed and re.fullmatch(r"-?[0-9]+", str(value)) and int(value) in RANGES[spec["format"]]):
            raise violation(f"Invalid value at '{where}': {value!r} is not a {spec['format']} {spec['type']}")
        return str(value) if canonical is str else int(value)
