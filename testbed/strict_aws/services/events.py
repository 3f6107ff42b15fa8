"""EventBridge's custom buses."""

from ..call import Call, checks
from ..refusals import refuse_if


@checks("events:DeleteEventBus")
def has_rules(call: Call) -> None:
    """DeleteEventBus: "All rules associated with this event bus need to be deleted"."""
    bus = call.backend("events").event_buses.get(call["Name"])
    refuse_if(bus and bus.rules, "ValidationException", f"The event bus {call['Name']} still has rules.")
