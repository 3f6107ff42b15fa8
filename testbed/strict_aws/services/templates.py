"""CloudFormation templates: JSON or YAML, with the common intrinsic functions."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml  # type: ignore[import-untyped]

from ..call import AwsError, Call, Json


class Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads the short forms, such as `!Ref`."""


def short_form(loader: Any, name: str, node: Any) -> Json:
    read = {"scalar": loader.construct_scalar, "sequence": loader.construct_sequence}
    return {name if name == "Ref" else f"Fn::{name}": read.get(node.id, loader.construct_mapping)(node)}


Loader.add_multi_constructor("!", short_form)
# A policy's `Version: 2012-10-17` is a string.
Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


def parse(body: str) -> Json:
    try:
        template = json.loads(body) if body.lstrip().startswith("{") else yaml.load(body, Loader)
    except (ValueError, yaml.YAMLError) as error:
        raise AwsError("ValidationError", f"Template format error: {error}") from error
    if not isinstance(template, dict) or not template.get("Resources"):
        raise AwsError("ValidationError", "Template format error: At least one Resources member must be defined.")
    if "Conditions" in template or "Transform" in template:
        raise NotImplementedError("Templates with Conditions or a Transform are not implemented")
    return template


def body_of(call: Call, spec: Json) -> str:
    """A URL is never fetched: it names an object in the bed's own S3."""
    if "TemplateURL" not in spec:
        return str(spec.get("TemplateBody", ""))
    url = urlsplit(spec["TemplateURL"])
    host = re.match(r"(.+)\.s3[.-]", url.netloc)
    bucket, _, key = unquote(f"{host[1]}{url.path}" if host else url.path[1:]).partition("/")
    s3 = call.backend("s3")
    if bucket not in s3.buckets or not (found := s3.get_object(bucket, key)):
        raise AwsError("ValidationError", "TemplateURL must be a supported URL.")
    return str(found.value.decode())


def evaluate(value: Any, lookup: Callable[[str], Any], imported: Callable[[str], str]) -> Any:
    """`lookup` gives a parameter, a member's `Ref`, or its `Name.Attribute`."""
    if isinstance(value, list):
        return [evaluate(item, lookup, imported) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: evaluate(item, lookup, imported) for key, item in value.items()}
    match list(inner.items()):
        case [("Ref" | "Fn::GetAtt", name)]:
            return lookup(name if isinstance(name, str) else ".".join(name))
        case [("Fn::ImportValue", name)]:
            return imported(name)
        case [("Fn::Join", [separator, parts])]:
            return separator.join(map(str, parts))
        case [("Fn::Split", [separator, text])]:
            return text.split(separator)
        case [("Fn::Select", [index, items])]:
            return items[int(index)]
        case [("Fn::GetAZs", _)]:
            return [f"{lookup('AWS::Region')}{zone}" for zone in "abc"]
        case [("Fn::Sub", given)]:
            text, local = (given, {}) if isinstance(given, str) else given
            return re.sub(r"\$\{([^!}]+)\}", lambda it: str(local[it[1]] if it[1] in local else lookup(it[1])), text)
        case [(name, _)] if name.startswith("Fn::"):
            raise NotImplementedError(f"{name} is not implemented")
    return inner
