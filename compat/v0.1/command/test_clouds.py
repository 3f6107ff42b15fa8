"""Flags, config keys and variables of AWS, Google Cloud and Kubernetes.

Loopback servers refuse every credential, so a command that understands its input exits 5, and not 2. What a server was
sent shows where a flag led. So does `status`, which finds the release's journals only by the same provider and owner.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from desk import HERE, WRITTEN, Desk

AWS_REFUSAL = 403, "<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>"
GCP_REFUSAL = 401, '{"error": {"code": 401, "status": "UNAUTHENTICATED", "message": "no"}}'
KUBERNETES_REFUSAL = 401, '{"kind": "Status", "status": "Failure", "reason": "Unauthorized", "code": 401}'

BY_TAGS = "--aws-region eu-west-1 --tag env=ci --tag job=42"
BY_LABELS = "--gcp-project acme-dev --label env=ci --label job=42"
SWEEP_FLAGS = """--include ci-* --include e2e-* --exclude ci-pet --older-than 1d --expiry-tag until
    --max-owners 5 --owner-deadline 9m --deadline 11m --resource-deadline 7m --call-timeout 3m --warn-after 13s
    --stuck-after 17s --keep tier=gold --skip-kind rds:* --remove-blockers --log-level error"""


class Refuser(ThreadingHTTPServer):
    """Gives one answer to everything."""

    request_queue_size = 128

    def __init__(self, answer: tuple[int, str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []

    def take(self) -> str:
        """All that it has been sent since the last time."""
        heard = "\n".join(self.requests)
        self.requests.clear()
        return heard

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A run that has been refused hangs up on its other requests."""


class Handler(BaseHTTPRequestHandler):
    server: Refuser

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        self.server.requests.append(f"{self.path}\n{self.headers}{body.decode(errors='replace')}")
        status, answer = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer.encode())

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the output for failures."""


class Cloud(Desk):
    def serve(self, answer: tuple[int, str]) -> Refuser:
        server = self.enterContext(Refuser(answer))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(server.shutdown)
        return server

    def assert_each_command_takes(self, target: str, choices: str = "") -> None:
        for command in ["plan", "explain", "destroy --yes"]:
            self.exits(5, f"{command} {target} {choices}")
        self.exits(0, f"status {target}")

    def assert_names(self, flags: str, config: str) -> None:
        """The flags, and the config, each name the target of one released run, and the same one."""
        self.write("target.toml", config)
        found = self.runs(flags)
        self.assertEqual(len(found), 1, flags)
        self.assertEqual(self.runs("--config target.toml"), found, config)


class Aws(Cloud):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve(AWS_REFUSAL)
        self.env |= {
            "AWS_ENDPOINT_URL": self.server.url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
        }
        self.copy(HERE / "clusters/aws", "install")

    def test_tags(self) -> None:
        self.assert_each_command_takes(
            f"{BY_TAGS} --aws-region eu-west-2 --account 123456789012", "--allow aws.disable-protection"
        )
        self.assertRegex(self.server.take(), r"Credential=dummy/\d+/eu-west-[12]/")

    def test_metadata(self) -> None:
        self.assert_each_command_takes("--dir install")
        self.assertRegex(self.server.take(), r"Credential=dummy/\d+/eu-west-1/")

    def test_the_installers_spelling(self) -> None:
        self.exits(5, "destroy cluster --dir install --log-level debug")
        self.exits(2, "destroy cluster")
        self.copy(HERE / "clusters/aws", ".")
        self.exits(5, "destroy cluster")

    def test_endpoints_in_metadata(self) -> None:
        other = self.serve(AWS_REFUSAL)
        metadata = self.load("install/metadata.json")
        metadata["aws"]["serviceEndpoints"] = [{"name": "sts", "url": other.url}]
        self.write("install/metadata.json", json.dumps(metadata))
        self.exits(5, "plan --dir install")
        self.assertIn("GetCallerIdentity", other.take())

    def test_profiles(self) -> None:
        del self.env["AWS_ACCESS_KEY_ID"], self.env["AWS_SECRET_ACCESS_KEY"]
        self.write(".aws/credentials", "[ci]\naws_access_key_id = dummy-profile\naws_secret_access_key = dummy\n")
        self.env["AWS_PROFILE"] = "ci"
        self.exits(5, f"plan {BY_TAGS}")
        self.assertIn("Credential=dummy-profile/", self.server.take())

    def test_targets_keep_their_owners(self) -> None:
        self.copy(WRITTEN / "aws/state", "state")
        self.assert_names(BY_TAGS, '[aws]\nregions = ["eu-west-1"]\ntags = { env = "ci", job = "42" }')
        self.assert_names("--dir install", '[cluster]\ndir = "install"')
        self.assert_names(
            "--aws-region eu-west-1 --tag kubernetes.io/cluster/demo-x7k2p=owned", '[cluster]\ndir = "install"'
        )
        self.assertEqual(self.runs("--aws-region eu-west-1 --tag env=ci"), [])

    def test_config(self) -> None:
        for table in ['[aws]\nregions = ["eu-west-1"]\ntags = { env = "ci" }', '[cluster]\ndir = "install"']:
            self.write(
                "teardown.toml",
                f'allow = ["aws.disable-protection"]\n{table}\naccount = "123456789012"\nstage = "credentials"',
            )
            self.exits(5, "plan --config teardown.toml")

    def test_sweep(self) -> None:
        place = "--aws-region eu-west-1 --aws-region eu-west-2 --aws-role arn:aws:iam::123456789012:role/sweeper"
        choices = "--account 123456789012 --owner-tag job --allow aws.disable-protection"
        files = "--report report.json --metrics-file metrics"
        stream = self.exits(
            5,
            f"sweep {place} {SWEEP_FLAGS} {choices} --yes --output json {files}",
        )
        self.assertIn("sweeper", self.server.take())
        self.assertEqual(json.loads(stream.splitlines()[-1])["event"], "sweep_report")
        self.assertFalse(self.load("report.json")["listed_only"])
        self.assertRegex("\n".join(self.lines("metrics")), r"(?m)^teardown_sweep_exit_code\{.*\} 5$")

        for flags, listed_only in [("-y", False), ("", True)]:
            self.exits(5, f"sweep --aws-region eu-west-1 --account 123456789012 {flags} --output text {files}")
            self.assertEqual(self.load("report.json")["listed_only"], listed_only)


class Gcp(Cloud):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve(GCP_REFUSAL)
        self.env |= {"TEARDOWN_GCP_ENDPOINT": self.server.url, "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy-token"}
        # However broken the search for credentials may be, it ends here.
        self.env["GCE_METADATA_HOST"] = self.server.url.removeprefix("http://")
        self.copy(HERE / "clusters/gcp", "install")

    def test_labels(self) -> None:
        self.assert_each_command_takes(f"{BY_LABELS} --account acme-dev", "--allow gcp.disable-protection")
        self.assertIn("acme-dev", self.server.take())

    def test_metadata(self) -> None:
        self.exits(5, "destroy cluster --dir install")
        self.assertIn("acme-dev", self.server.take())

    def test_targets_keep_their_owners(self) -> None:
        self.copy(WRITTEN / "gcp/state", "state")
        self.assert_names(
            BY_LABELS, '[gcp]\nproject = "acme-dev"\nlabels = { env = "ci", job = "42" }\nstage = "cloud"'
        )
        self.assert_names("--dir install", '[cluster]\ndir = "install"')
        self.assert_names(
            "--gcp-project acme-dev --label kubernetes-io-cluster-demo-x7k2p=owned", '[cluster]\ndir = "install"'
        )
        self.assertEqual(self.runs("--gcp-project acme-dev --label env=ci"), [])

    def test_sweep(self) -> None:
        self.exits(5, f"sweep --gcp-project acme-dev --account acme-dev {SWEEP_FLAGS} --owner-tag job")
        self.assertIn("acme-dev", self.server.take())

    def login(self, path: str) -> str:
        """Writes credentials whose tokens come from the server, which is then sent the mark that this returns."""
        mark = f"dummy-{len(list(self.dir.rglob('*.json')))}-mark"
        client = {"type": "external_account_authorized_user", "client_id": "dummy", "client_secret": "dummy"}
        self.write(path, json.dumps(client | {"refresh_token": mark, "token_url": f"{self.server.url}/token"}))
        return mark

    def assert_signs_in_with(self, mark: str) -> None:
        self.exits(5, f"plan {BY_LABELS}")
        self.assertIn(mark, self.server.take())

    def test_each_source_of_credentials_beats_those_before_it(self) -> None:
        del self.env["CLOUDSDK_AUTH_ACCESS_TOKEN"]
        self.assert_signs_in_with(self.login(".config/gcloud/application_default_credentials.json"))
        self.env["CLOUDSDK_CONFIG"] = str(self.dir / "gcloud")
        self.assert_signs_in_with(self.login("gcloud/application_default_credentials.json"))
        self.assert_signs_in_with(self.login(".gcp/osServiceAccount.json"))
        for name in ["GOOGLE_APPLICATION_CREDENTIALS", "GCLOUD_KEYFILE_JSON", "GOOGLE_CLOUD_KEYFILE_JSON"]:
            self.env[name] = str(self.dir / f"{name}.json")
            self.assert_signs_in_with(self.login(f"{name}.json"))
        mark = self.login("inline.json")
        self.env["GOOGLE_CREDENTIALS"] = (self.dir / "inline.json").read_text()
        self.assert_signs_in_with(mark)
        self.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "dummy-token"
        self.assert_signs_in_with("Bearer dummy-token")


class Kubernetes(Cloud):
    def setUp(self) -> None:
        super().setUp()
        self.servers: dict[str, Refuser] = {}
        self.kubeconfig(".kube/config", "home")

    def kubeconfig(self, path: str, *contexts: str) -> None:
        """Each context has a server of its own, and the first is the current one."""
        self.servers |= {name: self.serve(KUBERNETES_REFUSAL) for name in contexts}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": contexts[0],
            "clusters": [{"name": name, "cluster": {"server": self.servers[name].url}} for name in contexts],
            "users": [{"name": "me", "user": {"token": "dummy"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "me"}} for name in contexts],
        }
        self.write(path, json.dumps(config))

    def assert_reaches(self, context: str, line: str) -> None:
        before = {name: len(server.requests) for name, server in self.servers.items()}
        self.exits(5, line)
        self.assertGreater(len(self.servers[context].requests), before[context], line)

    def test_targets_and_remedies(self) -> None:
        targets = (
            "--namespace shop --namespace cart --selector a=b --selector c=d --resource secret/a --resource secret/b"
        )
        server = self.servers["home"].url
        options = f"--in-namespace lab --only-terminating --kubeconfig .kube/config --context home --account {server}"
        remedies = [
            "remove-finalizer=example.com/a",
            "force-pods",
            "bypass-webhook=a",
            "remove-apiservice=a",
            "disable-conversion=a",
        ]
        self.assert_each_command_takes(f"{targets} {options}", " ".join(f"--allow k8s.{it}" for it in remedies))

    def test_which_cluster(self) -> None:
        self.kubeconfig("by-variable", "variable")
        self.kubeconfig("by-flag", "flag", "chosen")
        self.assert_reaches("home", "plan --namespace shop")
        self.env["KUBECONFIG"] = str(self.dir / "by-variable")
        self.assert_reaches("variable", "plan --namespace shop")
        for command in ["plan --namespace shop", f"sweep --selector a=b --selector c=d {SWEEP_FLAGS}"]:
            self.assert_reaches("flag", f"{command} --kubeconfig by-flag")
            self.assert_reaches("chosen", f"{command} --kubeconfig by-flag --context chosen")

        keys = f'kubeconfig = "by-flag"\ncontext = "chosen"\naccount = "{self.servers["chosen"].url}"\nstage = "cloud"'
        self.write("teardown.toml", f'[kubernetes]\nnamespaces = ["shop"]\nonly-terminating = true\n{keys}')
        self.assert_reaches("chosen", "plan --config teardown.toml")

    def test_targets_keep_their_owners(self) -> None:
        self.copy(WRITTEN / "kubernetes/state", "state")
        self.assert_names("--namespace shop", '[kubernetes]\nnamespaces = ["shop"]')
        self.assert_names(
            "--selector env=ci,job=42 --in-namespace lab",
            '[kubernetes]\nselector = "env=ci,job=42"\nin-namespace = "lab"',
        )
        self.assert_names("--resource configmap/named", '[kubernetes]\nresources = ["configmap/named"]')
        self.assertEqual(self.runs("--namespace cart"), [])
