"""The plugin protocol and steps."""

import json

from desk import DESTROY, PLAN, SPARED, Desk


class Plugin(Desk):
    def test_steps_run_and_then_resources_go_in_order(self) -> None:
        self.trouble({"vm": "slow", "pool": "in-parts", "net": "no-token"})
        self.exits(0, f"{DESTROY} --report report.json")
        self.assertEqual(self.left(), SPARED)

        log = self.lines("log")
        self.assertEqual(log[:2], ["drain", "revoke"])
        self.assertNotIn("skipped", log)
        for first, then in [("pool", "check"), ("pool", "net"), ("lease", "pool"), ("vm", "zone")]:
            self.assertLess(log.index(first), log.index(then), log)

        report = self.load("report.json")
        entries = {it["id"]: it for it in report["resources"]}
        self.assertEqual((entries["pool"]["scope"], entries["pool"]["name"]), ("east", "Main pool"))
        self.assertEqual(entries["check"]["verdict"], "derived")
        self.assertEqual((entries["drain"]["provider"], entries["drain"]["kind"]), ("steps", "step"))
        self.assertIn("the store is old", "".join(report["warnings"]))

    def test_what_would_take_along_something_kept_stays(self) -> None:
        self.stock("free")
        self.put("vm", tags={"team": "red"}, takes_along=[{"kind": "thing", "id": "nic"}])
        self.put("nic", tags={"team": "red", "teardown-keep": "true"})
        self.start(DESTROY).communicate()
        self.assertEqual(self.left(), {"nic", "vm"})

    def test_passing_errors_are_retried(self) -> None:
        troubles = {kind: f"once {kind}" for kind in ["in_use", "transient", "throttled", "credentials"]}
        troubles |= {"again": "exit-75", "vanished": "vanishes"}
        self.stock(*troubles)
        self.trouble(troubles)
        self.exits(0, DESTROY)
        self.assertEqual(self.left(), set())

    def test_lasting_errors_are_reported(self) -> None:
        kinds = ["denied", "protected", "stuck", "unsupported", "invalid", "timed_out"]
        self.stock(*kinds, "late")
        self.trouble({kind: f"always {kind}" for kind in kinds} | {"late": "fails-later"})
        self.exits(3, f"{DESTROY} --report report.json")
        errors = {it["id"]: it["error"] for it in self.load("report.json")["resources"]}
        self.assertEqual(
            {name: it["kind"] for name, it in errors.items()}, {it: it for it in kinds} | {"late": "denied"}
        )
        self.assertEqual([errors["denied"][field] for field in ["code", "request_id"]], ["No", "r-1"])
        self.assertIn("the store says no", errors["denied"]["message"])
        self.assertIn("Ask again.", errors["denied"]["hint"])

    def test_a_gap_holds_every_delete(self) -> None:
        self.stock("a")
        self.trouble({"discover": "gap"})
        self.exits(5, f"{DESTROY} --report report.json")
        self.assertEqual(self.left(), {"a"})
        self.assertIn("queue", [gap["kind"] for gap in self.load("report.json")["gaps"]])

    def test_a_plan_changes_nothing(self) -> None:
        before = self.left()
        plan = json.loads(self.exits(0, f"{PLAN} --output json"))
        doomed = {it["id"] for it in plan["resources"] if it["action"] == "delete"}
        self.assertEqual(doomed, before - SPARED | {"drain", "revoke"})
        self.assertEqual((self.left(), self.lines("log")), (before, []))


class Steps(Desk):
    def step(self, script: str, more: str = "") -> None:
        self.write(
            "teardown.toml", f'name = "red"\n[[step]]\nname = "only"\nrun = {json.dumps(["sh", "-c", script])}\n{more}'
        )

    def test_exit_75_asks_for_another_try(self) -> None:
        self.step("echo try >>log; test -e tried && exit 0; touch tried; exit 75")
        self.exits(0, DESTROY)
        self.assertEqual(self.lines("log"), ["try", "try"])

    def test_a_failure_is_reported_with_its_output_and_without_secrets(self) -> None:
        self.env["API_TOKEN"] = "dummy-value"
        self.step('echo "no route with $API_TOKEN"; exit 1')
        self.exits(3, f"{DESTROY} --report report.json")
        report = "".join(self.lines("report.json"))
        self.assertIn("no route with", report)
        self.assertNotIn("dummy-value", report)

    def test_a_step_that_is_done_is_not_run(self) -> None:
        self.step("echo ran >>log", 'done = ["true"]')
        self.exits(0, DESTROY)
        self.assertEqual(self.lines("log"), [])

    def test_a_test_that_breaks_holds_its_step(self) -> None:
        self.step("echo ran >>log", 'applies = ["sh", "-c", "exit 2"]')
        self.exits(5, DESTROY)
        self.assertEqual(self.lines("log"), [])

    def test_a_step_is_ended_at_its_timeout(self) -> None:
        self.step("sleep 600", 'timeout = "100ms"\ngrace = "1s"')
        self.exits(4, DESTROY)

    def test_only_an_optional_stage_lets_the_next_go_on(self) -> None:
        self.replace("teardown.toml", "echo drain >>log", "exit 1")
        self.exits(3, DESTROY)
        self.assertIn("net", self.left())
        self.replace("teardown.toml", "optional = false", "optional = true")
        self.exits(3, DESTROY)
        self.assertEqual(self.left(), SPARED)

    def test_the_default_stages_keep_their_names_and_order(self) -> None:
        stages = ["kubernetes", "steps", "cloud", "credentials"]
        tables = [f'[[step]]\nname = "{it}"\nstage = "{it}"\nrun = ["sh", "-c", "echo {it} >>log"]' for it in stages]
        self.write("teardown.toml", "\n".join(['name = "red"', *reversed(tables)]))
        self.exits(0, DESTROY)
        self.assertEqual(self.lines("log"), stages)
