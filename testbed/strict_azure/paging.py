"""Pages. A token names the last item given, so a delete between two pages skips nothing."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

from .call import Call, Reply
from .config import Json
from .errors import Gap

Item = TypeVar("Item")
PAGING = ("$top", "$skiptoken")


def page(call: Call, items: Mapping[str, Item], show: Callable[[Item], Json], link: str = "nextLink") -> Reply:
    config = call.world.config
    try:
        token = call.query.get("$skiptoken")
        number, last = json.loads(base64.b64decode(token, validate=True)) if token else (0, "")
        caps = [int(call.query.get("$top", 0)), 0 if call.backstage else config.page_size]
    except (TypeError, ValueError) as error:
        raise Gap(400, "InvalidSkipToken", "The value of $skiptoken or $top is not valid.") from error
    keys = sorted(key for key in items if key > last)
    empty = {"some": number % 4 == 1, "first": number == 0, "none": False}[config.empty_pages]
    given = [] if empty and not call.backstage else keys[: min((cap for cap in caps if cap > 0), default=None)]
    body: Json = {"value": [show(items[key]) for key in given]}
    if len(given) < len(keys):
        token = base64.b64encode(json.dumps([number + 1, given[-1] if given else last]).encode()).decode()
        query = urlencode(call.query | {"$skiptoken": token}, quote_via=quote)
        body[link] = f"{call.base}{quote(call.path.text)}?{query}"
    elif number and link == "nextLink":
        # The contract allows null as well as nothing.
        body[link] = None
    return Reply(body)
