"""Replacing a resource's labels."""

from ..call import Call
from ..errors import ApiError
from . import store
from .kinds import Name, every
from .operations import Work, operation


@operation(*every("setLabels"))
def set_labels(call: Call) -> Work:
    name = Name.called(call)
    item = store.ready(call.world, name)
    if call.body.get("labelFingerprint") != store.label_fingerprint(item):
        raise ApiError(412, "conditionNotMet", "Labels fingerprint either invalid or resource labels have changed")

    def finish() -> None:
        item["labels"] = call.body.get("labels") or {}
        if not item["labels"]:
            del item["labels"]

    return Work(name, call.verb, finish=finish)
