"""ARM ids and the paths of collections."""

import re
from dataclasses import dataclass

GROUP = "Microsoft.Resources/resourceGroups"
# What may follow a subscription or a group without a provider.
BUILT_IN = {"resourcegroups": GROUP, "resources": "Microsoft.Resources/resources"}
BUILT_IN |= {"providers": "Microsoft.Resources/providers", "subscriptions": "Microsoft.Resources/subscriptions"}


@dataclass(frozen=True)
class Path:
    text: str
    type: str
    # Empty for a collection.
    name: str
    # The subscription, group or resource that this lies directly in.
    parent: str
    subscription: str
    group: str

    @property
    def key(self) -> str:
        return self.text.lower()

    @property
    def kind(self) -> str:
        return self.type.lower()

    @property
    def group_id(self) -> str:
        return f"/subscriptions/{self.subscription}/resourceGroups/{self.group}"

    @property
    def is_child(self) -> bool:
        return self.type.count("/") > 1


def parse(text: str) -> Path:
    # Microsoft's clients double the slash before a scope, and ARM accepts that.
    parts = [part for part in text.split("/") if part]
    type_, name, parent, namespace = "", "", 0, ""
    at = 0
    while at < len(parts):
        parent, word = at, parts[at].lower()
        if word == "providers" and at + 2 < len(parts):
            namespace = parts[at + 1]
            at += 2
            type_ = f"{namespace}/{parts[at]}"
        else:
            type_ = f"{type_}/{parts[at]}" if namespace else BUILT_IN.get(word, f"Microsoft.Resources/{parts[at]}")
        name = parts[at + 1] if at + 1 < len(parts) else ""
        at += 2
    subscription = parts[1].lower() if len(parts) > 1 and parts[0].lower() == "subscriptions" else ""
    group = parts[3] if len(parts) > 3 and parts[2].lower() == "resourcegroups" else ""
    return Path("/" + "/".join(parts), type_, name, "/" + "/".join(parts[:parent]), subscription, group)


def within(inner: str, outer: str) -> bool:
    """Whether `inner` is `outer` or lies below it."""
    return f"{inner.lower()}/".startswith(f"{outer.lower().rstrip('/')}/")


def upper_group(text: str) -> str:
    return re.sub(r"(?i)(?<=/resourceGroups/)[^/]+", lambda found: found[0].upper(), text, count=1)


def names(text: str) -> str:
    """The name of a resource after those of its parents, as in `zone/link`."""
    return "/".join(text.split("/")[8::2])
