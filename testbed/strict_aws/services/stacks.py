"""A stack and its members, and how it is made."""

import secrets
import uuid
from dataclasses import dataclass, field
from typing import Any

from moto.core.utils import utcnow

from ..call import AwsError, Call, Json
from .stack_members import TYPES
from .store import Row, Table, Tags, as_dict
from .templates import body_of, evaluate, parse

# By `NAME/UUID`, since a deleted stack stays and its name is free again.
STACKS = Table("cloudformation", "stack/", "StackId", "ValidationError", "AlreadyExistsException", 400)
NESTED = "AWS::CloudFormation::Stack"


@dataclass
class Member:
    logical: str
    kind: str
    is_retained: bool
    needs: set[str] = field(default_factory=set)
    properties: Json = field(default_factory=dict)
    attributes: Json = field(default_factory=dict)
    status: str = "CREATE_COMPLETE"
    reason: str | None = None
    tries: int = 0


class Stack(Row):
    def __init__(self, row: Row, body: str) -> None:
        super().__init__(row.name, row.arn, row, row.tags)
        self.body, self.template = body, parse(body)
        self.members: dict[str, Member] = {}
        self.imports: set[str] = set()
        self.events: list[Json] = []

    def become(self, status: str, reason: str | None = None, member: Member | None = None) -> None:
        if member:
            member.status, member.reason = status, reason
        else:
            self.update(StackStatus=status, StackStatusReason=reason)
        subject = member or Member(self["StackName"], NESTED, False, set(), {}, {"Ref": self.arn}, status, reason)
        self.events.append(self.show(subject) | {"EventId": str(uuid.uuid4())})

    def show(self, member: Member) -> Json:
        fields = {"LogicalResourceId": member.logical, "PhysicalResourceId": member.attributes.get("Ref")}
        fields |= {"ResourceType": member.kind, "ResourceStatus": member.status, "ResourceStatusReason": member.reason}
        times = dict.fromkeys(("Timestamp", "LastUpdatedTimestamp"), utcnow())
        return {**fields, **times, "StackId": self.arn, "StackName": self["StackName"]}

    def exports(self) -> dict[str, str]:
        return {it["ExportName"]: it["OutputValue"] for it in self.get("Outputs") or [] if it["ExportName"]}


def every_stack(call: Call) -> list[Stack]:
    return [row for row in STACKS.rows(call).values() if isinstance(row, Stack)]


def live(call: Call) -> list[Stack]:
    return [stack for stack in every_stack(call) if stack["StackStatus"] != "DELETE_COMPLETE"]


def find(call: Call, name: str) -> Stack | None:
    """DescribeStacks: a deleted stack answers only to its id."""
    by_name = (stack for stack in live(call) if stack["StackName"] == name)
    return next((stack for stack in every_stack(call) if stack.arn == name), next(by_name, None))


def get(call: Call, name: str) -> Stack:
    if not (stack := find(call, name)):
        raise AwsError("ValidationError", f"Stack with id {name} does not exist")
    return stack


def importers(call: Call, export: str) -> list[str]:
    return [stack["StackName"] for stack in live(call) if export in stack.imports]


class Builder:
    """Makes each member when it is first referred to, which gives the order."""

    def __init__(self, call: Call, stack: Stack, parameters: Json) -> None:
        self.call, self.stack = call, stack
        pseudo = {"Region": call.region, "AccountId": call.account, "Partition": call.partition}
        pseudo |= {"StackName": stack["StackName"], "StackId": stack.arn, "URLSuffix": "amazonaws.com"}
        self.values = parameters | {f"AWS::{key}": value for key, value in pseudo.items()}

    def resolve(self, value: Any, needs: set[str]) -> Any:
        def lookup(name: str) -> Any:
            if name in self.values:
                return self.values[name]
            logical, _, attribute = name.partition(".")
            needs.add(logical)
            return self.member(logical).attributes[attribute or "Ref"]

        return evaluate(value, lookup, self.imported)

    def imported(self, name: str) -> str:
        for stack in live(self.call):
            if name in stack.exports():
                self.stack.imports.add(name)
                return stack.exports()[name]
        raise AwsError("ValidationError", f"No export named {name} found.")

    def member(self, logical: str) -> Member:
        if logical in self.stack.members:
            return self.stack.members[logical]
        if not (spec := self.stack.template["Resources"].get(logical)):
            raise AwsError("ValidationError", f"Unresolved resource dependencies [{logical}]")
        it = Member(logical, spec["Type"], spec.get("DeletionPolicy") in ("Retain", "RetainExceptOnCreate"))
        after = spec.get("DependsOn", [])
        it.needs = {self.member(name).logical for name in ([after] if isinstance(after, str) else after)}
        it.properties = self.resolve(spec.get("Properties", {}), it.needs)
        it.attributes = self.make(it, self.stack.tags | as_dict(it.properties.get("Tags")))
        self.stack.members[logical] = it
        self.stack.become("CREATE_COMPLETE", member=it)
        return it

    def make(self, it: Member, tags: Tags) -> Json:
        stack, given = self.stack, it.properties
        name = f"{stack['StackName'][:28]}-{it.logical[:20]}-{secrets.token_hex(6).upper()}"
        if it.kind == NESTED:
            fields = {"ParentId": stack.arn, "RootId": stack.get("RootId", stack.arn), "RoleARN": stack.get("RoleARN")}
            child = create(self.call, name, body_of(self.call, given), given.get("Parameters", {}), tags, fields)
            if child["StackStatus"] != "CREATE_COMPLETE":
                raise AwsError("ValidationError", f"Embedded stack {child.arn} failed: {child['StackStatusReason']}")
            return {"Ref": child.arn} | {f"Outputs.{o['OutputKey']}": o["OutputValue"] for o in child["Outputs"] or []}
        marks = {"stack-name": stack["StackName"], "stack-id": stack.arn, "logical-id": it.logical}
        tags |= {f"aws:cloudformation:{key}": value for key, value in marks.items()}
        return TYPES[it.kind].make(self.call, given.get(TYPES[it.kind].name_property, name), given, tags)

    def outputs(self) -> list[Json]:
        return [
            {"OutputKey": key, "OutputValue": str(spec["Value"]), "ExportName": spec.get("Export", {}).get("Name")}
            for key, spec in self.resolve(self.stack.template.get("Outputs", {}), set()).items()
        ]


def create(call: Call, name: str, body: str, parameters: Json, tags: Tags, fields: Json) -> Stack:
    """At once. A failure leaves CREATE_FAILED and what was made so far, as with DisableRollback."""
    template = parse(body)
    if find(call, name):
        raise AwsError("AlreadyExistsException", f"Stack [{name}] already exists")
    if unknown := {it["Type"] for it in template["Resources"].values()} - {*TYPES, NESTED}:
        raise NotImplementedError(f"Members of the types {sorted(unknown)} are not implemented")
    values = {key: parameters.get(key, it.get("Default")) for key, it in template.get("Parameters", {}).items()}
    fields = fields | {"StackName": name, "CreationTime": utcnow(), "Description": template.get("Description")}
    fields["Parameters"] = [{"ParameterKey": key, "ParameterValue": str(it)} for key, it in values.items()] or None
    stack = Stack(STACKS.add(call, f"{name}/{uuid.uuid4()}", fields, tags), body)
    STACKS.rows(call)[stack.name] = stack
    stack.become("CREATE_FAILED", "The test bed could not read the template.")
    stack.events.clear()
    builder = Builder(call, stack, values)
    try:
        for logical in template["Resources"]:
            builder.member(logical)
        stack["Outputs"] = builder.outputs() or None
        stack.become("CREATE_COMPLETE")
    except AwsError as error:
        stack.become("CREATE_FAILED", error.message)
    return stack
