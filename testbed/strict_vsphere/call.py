"""One request, as the rest of the server sees it."""

import re
from email.message import Message
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree.ElementTree import Element, ParseError, fromstring

from .account import BACKSTAGE
from .config import Json
from .wire import SOAP, Ref, Reply, envelope, without_namespaces

NAMESPACES = {"/sdk": "vim25", "/pbm": "pbm", "/vsanHealth": "vsan"}
REST = "/rest/com/vmware/cis"
COOKIE = "vmware_soap_session"
MUTATIONS = re.compile(
    r".*_Task|Cns(?!Query).*|Pbm(Create|Delete|Update)|CreateFolder|CreateResourcePool|Unregister.*|MarkAs.*"
    r"|(DELETE|PATCH|POST) (tag|category)|POST (at|de)tach.*"
)


class Call:
    def __init__(self, method: str, url: str, headers: Message, body: bytes) -> None:
        self.method, self.url, self.headers, self.body = method, url, headers, body
        self.path = urlsplit(url).path
        self.backstage = BACKSTAGE in headers.get("User-Agent", "")
        self.namespace = NAMESPACES.get(self.path, "") if method == "POST" else ""
        self.request, self.this, self.target_name = Element("unreadable"), Ref("", ""), ""
        # Set by the statistics, if it is a mutation.
        self.entry: Json = {}
        if self.namespace:
            self.read_soap()
        else:
            self.read_rest()
        self.mutates = MUTATIONS.fullmatch(self.name) is not None

    def read_soap(self) -> None:
        self.name, self.session, self.namespaces = "unreadable", "", set[str]()
        try:
            root = fromstring(self.body)
        except ParseError:
            return
        if (request := root.find(f"{{{SOAP}}}Body/*")) is None:
            return
        self.namespaces = {element.tag.rpartition("}")[0].lstrip("{") for element in request.iter()}
        without_namespaces(root)
        self.request, self.name = request, request.tag
        if (this := request.find("_this")) is not None:
            self.this = Ref.of(this)
        if self.namespace == "pbm":
            self.session = root.findtext("Header/vcSessionCookie", "").strip('"')
        else:
            self.session = session_in(self.headers.get("Cookie", ""))

    def read_rest(self) -> None:
        self.session = self.headers.get("vmware-api-session-id", "")
        path, _, item = unquote(self.path).partition("/id:")
        noun = path.rpartition("/")[2].replace("vimServiceVersions.xml", "versions")
        action = parse_qs(urlsplit(self.url).query).get("~action", [noun])[0]
        self.name, self.this = f"{self.method} {action}", Ref(noun, item)

    @property
    def text(self) -> str:
        return f"{unquote(self.url)} {self.body.decode(errors='replace')}".strip()

    def reply(self, content: str = "") -> Reply:
        return Reply(envelope(f'<{self.name}Response xmlns="urn:{self.namespace}">{content}</{self.name}Response>'))


def session_in(cookies: str) -> str:
    found = re.search(rf'{COOKIE}="?([^";]+)', cookies)
    return found[1] if found else ""
