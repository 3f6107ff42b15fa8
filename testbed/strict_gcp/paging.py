"""Pages whose tokens name the last item served, so that deleting between pages skips nothing."""

import base64
import json
from collections.abc import Mapping

from .call import Call
from .config import Json
from .errors import invalid

# Default and largest page.
SIZES = {"iam": (20, 100), "compute": (500, 500)}


def cut(call: Call, items: Mapping[str, Json]) -> tuple[dict[str, Json], Json]:
    """The items of the page asked for, and the reply's `nextPageToken` member, if any."""
    default, largest = SIZES.get(call.service, (1000, 1000))
    asked = int(call.query.get("maxResults") or call.query.get("pageSize") or 0)
    if asked < 0 or (call.service == "compute" and asked > largest):
        raise invalid(f"Invalid value for the page size: '{asked}'. Must be between 0 and {largest}")
    size = min(asked or default, largest, call.world.config.page_size or largest)
    listing = [call.path, *(call.query.get(name) for name in ("filter", "prefix", "versions", "project"))]
    last = ""
    if token := call.query.get("pageToken"):
        try:
            issued_for, last = json.loads(base64.urlsafe_b64decode(token))
        except (TypeError, ValueError):
            issued_for = None
        if issued_for != listing:
            raise invalid(f"Invalid value for field 'pageToken': '{token}'. It belongs to another query")
    keys = sorted(key for key in items if key > last)
    more = {}
    if len(keys) > size:
        more["nextPageToken"] = base64.urlsafe_b64encode(json.dumps([listing, keys[size - 1]]).encode()).decode()
    return {key: items[key] for key in keys[:size]}, more


def page(call: Call, member: str, items: Mapping[str, Json]) -> Json:
    """Like Google, leaves out an empty list."""
    chosen, more = cut(call, items)
    return {member: list(chosen.values()), **more} if chosen else {}
