"""All that the proxy knows."""

from dataclasses import dataclass, field

from .call import Call
from .config import Config
from .sessions import Sessions
from .simulator import Simulator
from .stats import Stats
from .tasks import Tasks
from .wire import Ref, Reply


@dataclass
class World:
    simulator: Simulator
    config: Config
    sessions: Sessions = field(default_factory=Sessions)
    stats: Stats = field(default_factory=Stats)
    tasks: Tasks = field(default_factory=Tasks)
    # The simulator's tags go on listing these.
    destroyed: set[Ref] = field(default_factory=set)
    # The names of volumes, policies, tags and categories by id, for fault rules and the statistics.
    names: dict[str, str] = field(default_factory=dict)

    def forward(self, call: Call) -> Reply:
        return self.simulator.soap(call.namespace, call.body, call.session if self.sessions.has(call) else "")

    def page_size(self, call: Call, asked: str | None) -> int | None:
        cap = 0 if call.backstage else self.config.page_size
        return min((size for size in (cap, int(asked or 0)) if size > 0), default=None)
