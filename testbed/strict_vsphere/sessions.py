"""Who is logged in. The simulator checks neither the tag API's password nor PBM's header, and expires nothing."""

from dataclasses import dataclass, field

from .call import Call


@dataclass
class Session:
    rest: bool
    backstage: bool
    # The objects that each paging token has yet to give, and the page's size.
    pages: dict[str, tuple[list[str], int]] = field(default_factory=dict)


class Sessions:
    def __init__(self) -> None:
        self.live: dict[str, Session] = {}
        self.calls_left: int | None = None

    def open(self, key: str, call: Call) -> None:
        self.live[key] = Session(rest=not call.namespace, backstage=call.backstage)

    def has(self, call: Call) -> bool:
        return call.session in self.live and self.live[call.session].rest == (not call.namespace)

    def count(self) -> int:
        return sum(not session.backstage for session in self.live.values())

    def expire(self, after: int = 0) -> None:
        self.calls_left = after or None
        if not after:
            self.live = {key: session for key, session in self.live.items() if session.backstage}

    def answered(self) -> None:
        if self.calls_left:
            self.expire(self.calls_left - 1)
