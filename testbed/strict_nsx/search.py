"""The search index, which lags behind the objects."""

import re
import time
from fnmatch import fnmatchcase

from .call import ApiError, Call, Gap, Json
from .views import page_size, view
from .world import Item, World

TERM = re.compile(r'([\w.]+):(?:\((.+)\)|("[^"]*"|(?:\\.|[^\s()])+))')


def parse(query: str) -> list[tuple[str, list[str]]]:
    """Each field, and the patterns of which it must match one."""
    if re.search(r"(?<!\\)/", re.sub(r'"[^"]*"', "", query)):
        raise ApiError(400, 60506, "The query cannot be parsed: a slash must be escaped.")
    terms = []
    for text in query.split(" AND "):
        if not (term := TERM.fullmatch(text.strip())):
            raise Gap(f"no search for {text!r}")
        values = term[2].split(" OR ") if term[2] else [term[3]]
        terms.append((term[1], [re.sub(r"\\(.)", r"\1", value.strip(' "')).lower() for value in values]))
    return terms


def matches(item: Item, field: str, patterns: list[str]) -> bool:
    if field.startswith("tags."):
        values = [tag.get(field.removeprefix("tags.")) for tag in item.body.get("tags", [])]
    else:
        values = [item.body.get(field)]
    return any(fnmatchcase(str(value).lower(), it) for value in values if value is not None for it in patterns)


def search(world: World, call: Call) -> Json:
    call.only("query", "cursor", "page_size")
    terms, now, config = parse(call.query.get("query", "")), time.monotonic(), world.config
    index = [*world.items.values(), *(item for at, item in world.gone if at + config.stale > now)]
    index = [it for it in index if it.made + config.lag <= now and it.place.kind.policy == (call.parts[0] == "policy")]
    found = sorted((it for it in index if all(matches(it, *term) for term in terms)), key=lambda it: it.key)
    cursor = call.query.get("cursor", "0")
    if not cursor.isdecimal():
        raise ApiError(400, 2057, f"The cursor {cursor} is invalid.")
    results = [view(world, call, it) for it in found[int(cursor) :][: page_size(world, call)]]
    return {"results": results, "result_count": len(found), "cursor": str(int(cursor) + len(results))}
