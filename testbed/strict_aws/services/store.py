"""Resources that the bed keeps itself, as rows in the shape of their service's replies."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..call import AwsError, Call, Json, own
from ..ec2_kinds import KINDS
from ..interfaces import manage

Tags = dict[str, str]


class Row(dict[str, Any]):
    """The items are the reply's fields, and the attributes are the bed's own."""

    def __init__(self, name: str, arn: str, fields: Json, tags: Tags) -> None:
        super().__init__(fields)
        self.name, self.arn, self.tags = name, arn, tags
        self.uses: set[str] = set()
        self.interfaces: list[str] = []
        self.is_indexed = True


@dataclass(frozen=True)
class Table:
    service: str
    prefix: str
    """What precedes the name in an ARN."""
    arn_field: str
    not_found: str
    exists: str
    status: int = 404

    def rows(self, call: Call) -> dict[str, Row]:
        rows: dict[str, Row] = own(call.ec2, "rows").setdefault(f"{self.service}:{self.prefix}", {})
        return rows

    def find(self, call: Call, name: str) -> Row | None:
        rows = self.rows(call)
        return next((row for row in rows.values() if row.arn == name), None) if name[:4] == "arn:" else rows.get(name)

    def get(self, call: Call, name: str) -> Row:
        if (row := self.find(call, name)) is None:
            raise AwsError(self.not_found, f"{self.prefix[:-1]} {name} not found.", self.status)
        return row

    def vacant(self, call: Call, name: str) -> None:
        if name in self.rows(call):
            raise AwsError(self.exists, f"{self.prefix[:-1]} {name} already exists.")

    def add(self, call: Call, name: str, fields: Json, tags: Tags | None = None, suffix: str = "") -> Row:
        """The tags are the call's, unless given."""
        self.vacant(call, name)
        arn = arn_of(call, self.service, f"{self.prefix}{name}{suffix}")
        row = Row(name, arn, fields | {self.arn_field: arn}, dict(tags_of(call) if tags is None else tags))
        self.rows(call)[name] = row
        return row

    def remove(self, call: Call, row: Row) -> None:
        if self.rows(call).get(row.name) is row:
            del self.rows(call)[row.name]

    def select(self, call: Call, parameter: str) -> dict[str, Row]:
        """The row that this parameter names, or all without it."""
        name = call.params.get(parameter)
        return {name: self.get(call, name)} if name else dict(self.rows(call))


def arn_of(call: Call, service: str, resource: str) -> str:
    return f"arn:{call.partition}:{service}:{call.region}:{call.account}:{resource}"


def every_row(call: Call) -> Iterator[Row]:
    return (row for rows in own(call.ec2, "rows").values() for row in rows.values())


def users(call: Call, row: Row) -> list[Row]:
    return [other for other in every_row(call) if row.arn in other.uses]


def by_arn(call: Call, arn: str, tables: Iterable[Table], invalid: str) -> Row:
    for table in tables:
        if arn.startswith(arn_of(call, table.service, table.prefix)):
            return table.get(call, arn)
    raise AwsError(invalid, f"Invalid resource name: {arn}")


def pick(source: Json, *names: str) -> Json:
    return {name: source[name] for name in names if name in source}


def as_dict(tags: Any) -> Tags:
    if isinstance(tags, dict):
        return dict(tags)
    return {tag.get("Key") or tag["key"]: tag.get("Value") or tag.get("value", "") for tag in tags or []}


def as_list(tags: Tags, key: str = "Key", value: str = "Value") -> list[Json]:
    return [{key: name, value: text} for name, text in tags.items()]


def tags_of(call: Call) -> Tags:
    return as_dict(call.params.get("Tags") or call.params.get("tags"))


def retag(call: Call, row: Row) -> Json:
    """Applies any service's call that adds or removes tags."""
    row.tags.update(tags_of(call))
    for key in call.params.get("TagKeys") or call.params.get("tagKeys", []):
        row.tags.pop(key, None)
    return {}


def page(call: Call, key: str, rows: dict[str, Any], size: int = 100) -> Json:
    """The token is the last name returned, so deletions between pages cannot make the list skip or end."""
    tokens, asked = ("NextMarker", "Marker", "NextToken", "nextToken"), call.params
    after = next((asked[name] for name in tokens if asked.get(name)), "")
    limits = ("MaxRecords", "MaxResults", "maxResults", "MaxItems", "limit")
    limit = next((asked[name] for name in limits if asked.get(name)), size)
    if call.service in ("rds", "elasticache") and not 20 <= asked.get("MaxRecords", 20) <= 100:
        raise AwsError("InvalidParameterValue", "MaxRecords must be between 20 and 100.")
    names = sorted(name for name in rows if name > after)
    token = names[limit - 1] if len(names) > limit else None
    return {key: [rows[name] for name in names[:limit]], **dict.fromkeys(tokens, token)}


def subnet_of(call: Call, name: str) -> Any:
    return KINDS["subnet"].get(call.ec2, name)


def plug(call: Call, subnets: Iterable[str], groups: list[str], signs: tuple[str, str, str]) -> list[str]:
    """Makes a service's interface in each subnet. `signs` is its type, requester and description."""
    made = [call.ec2.create_network_interface(subnet_of(call, subnet), None) for subnet in subnets]
    for eni in made:
        manage(eni, *signs, groups)
    return [eni.id for eni in made]


def role_exists(call: Call, arn: str) -> bool:
    return any(role.arn == arn for role in call.backend("iam").roles.values())


def loaded(call: Call, service: str) -> Any:
    """moto's backend, or None if nothing has used the service: importing it would slow every other test."""
    return call.backend(service) if f"moto.{service}.models" in sys.modules else None


def tagged(call: Call) -> Iterator[tuple[str, Tags]]:
    """What moto's tag index lacks or cannot edit, each with the dictionary that holds its tags."""
    yield from ((row.arn, row.tags) for row in every_row(call) if row.is_indexed)
    if ecr := loaded(call, "ecr"):
        yield from ((it.arn, ecr.tagger.tags.setdefault(it.arn, {})) for it in ecr.repositories.values())
    if kinesis := loaded(call, "kinesis"):
        yield from ((stream.arn, stream.tags) for stream in kinesis.streams.values())
    if ssm := loaded(call, "ssm"):
        for name in ssm._parameters:
            yield arn_of(call, "ssm", f"parameter/{name.lstrip('/')}"), ssm._resource_tags["Parameter"][name]
