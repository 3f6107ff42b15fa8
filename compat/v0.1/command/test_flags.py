"""Subcommands, flags, variables and exit codes that need no cloud.

No check of a flag uses --help, which would hide a flag that is no longer known. Each expects an exit code other than 2.
"""

import json
import os
import pty
import signal

from desk import DESTROY, PATIENCE, PLAN, Desk

LIMITS = {"deadline": "11m", "resource-deadline": "7m", "call-timeout": "3m", "warn-after": "13s", "stuck-after": "17s"}
LIMIT_FLAGS = " ".join(f"--{name} {time}" for name, time in LIMITS.items())
CHOICE_FLAGS = (
    "--keep thing/a --keep=tier=gold --skip-kind disk --skip-kind rds:* --remove-blockers --wait-for-blockers"
)


class Subcommands(Desk):
    def test_help_and_version(self) -> None:
        for line in ["--help", "-h", "help", "help destroy", "destroy --help", "destroy -h"]:
            self.assertIn("destroy", self.exits(0, line))
        for line in ["--version", "-V"]:
            self.assertRegex(self.exits(0, line), r"^teardown \d+\.\d+\.\d+")

    def test_completions(self) -> None:
        for shell in ["bash", "elvish", "fish", "powershell", "zsh"]:
            self.assertIn("destroy", self.exits(0, f"completions {shell}"))

    def test_schema(self) -> None:
        for name in ["config", "plan", "saved-plan", "events", "report", "sweep-report", "status"]:
            self.assertIn("$schema", json.loads(self.exits(0, f"schema {name}")))

    def test_demo(self) -> None:
        demo = self.start("demo")
        assert demo.stdout
        self.assertNotEqual(demo.stdout.readline(), "")
        # It would run in real time for several seconds.
        demo.terminate()
        self.assertIn(demo.wait(PATIENCE), [0, 143])


class Flags(Desk):
    def test_each_command_takes_the_limits_and_choices(self) -> None:
        self.stock("a", "b")
        self.put("gold", tags={"team": "red", "tier": "gold"})
        self.put("disk", kind="disk", tags={"team": "red"})
        for command in ["plan", "explain", "destroy --yes"]:
            self.exits(0, f"{command} --config teardown.toml {LIMIT_FLAGS} {CHOICE_FLAGS} --report report.json")
            report = self.load("report.json")
            self.assertEqual({it["id"] for it in report["resources"] if it["verdict"] == "kept"}, {"a", "disk", "gold"})
            (self.dir / "report.json").unlink()
        self.assertEqual(self.left(), {"a", "disk", "gold"})

    def assert_saves(self, flags: str, limits: dict[str, str], on: list[str]) -> None:
        """A saved plan shows which setting each flag or key reached."""
        self.exits(0, f"{PLAN} {flags} --out saved.json")
        run = self.load("saved.json")["run"]
        self.assertEqual({name: run["limits"][name] for name in limits}, limits)
        self.assertEqual([name for name in ["remove-blockers", "wait-for-blockers"] if run["choices"][name]], on)

    def test_each_flag_reaches_its_setting(self) -> None:
        self.assert_saves(f"{LIMIT_FLAGS} --remove-blockers", LIMITS, ["remove-blockers"])
        self.assert_saves("--wait-for-blockers --deadline 1h30m", {"deadline": "1h 30m"}, ["wait-for-blockers"])

    def test_each_key_reaches_its_setting(self) -> None:
        limits = {
            "deadline": "10m",
            "resource-deadline": "5m",
            "call-timeout": "1m",
            "warn-after": "30s",
            "stuck-after": "2m",
        }
        self.replace("teardown.toml", "remove-blockers = false", "remove-blockers = true")
        self.assert_saves("", limits, ["remove-blockers"])
        self.replace("teardown.toml", "wait-for-blockers = false", "wait-for-blockers = true")
        self.assert_saves("", limits, ["remove-blockers", "wait-for-blockers"])

    def test_output_formats(self) -> None:
        self.stock("alpha")
        self.assertIn("digraph", self.exits(0, f"{PLAN} --output dot"))
        self.assertIn("flowchart", self.exits(0, f"{PLAN} --output mermaid"))
        for command in ["plan", "explain", "status", "destroy -y"]:
            first = self.exits(0, f"{command} --config teardown.toml --output json").splitlines()[0]
            self.assertEqual(json.loads(first)["version"], 1)
            self.assertRegex(self.exits(0, f"{command} --config teardown.toml --output text"), r"^\s*[^\s{]")
        self.assertEqual(self.left(), set())

    def test_json_is_one_event_a_line_and_then_the_report(self) -> None:
        self.stock("a")
        lines = [json.loads(line) for line in self.exits(0, f"{DESTROY} --output json").splitlines()]
        self.assertEqual({line["version"] for line in lines}, {1})
        self.assertEqual([line["resource"]["id"] for line in lines if line["event"] == "deleted"], ["a"])
        self.assertEqual((lines[-1]["event"], lines[-1]["outcome"]), ("report", "clean"))

        last = json.loads(self.exits(2, f"{DESTROY} --output json --deadline 0s").splitlines()[-1])
        self.assertEqual((last["event"], last["exit_code"]), ("error", 2))

    def test_log_levels(self) -> None:
        self.trouble({"denied": "always denied"})
        for line, shown in [
            (f"{DESTROY} --log-level debug", ["DEBUG", "INFO", "WARN"]),
            (f"{DESTROY} --log-level info", ["INFO", "WARN"]),
            (DESTROY, ["INFO", "WARN"]),
            (f"{DESTROY} --log-level warn", ["WARN"]),
            (f"--log-level WARNING {DESTROY}", ["WARN"]),
            (f"{DESTROY} --log-level error", []),
        ]:
            self.stock("a", "denied")
            self.exits(3, line)
            self.assertEqual([level for level in ["DEBUG", "INFO", "WARN"] if level in self.stderr], shown, line)
        for line in [PLAN, "explain --config teardown.toml", "status"]:
            self.exits(0, f"{line} --log-level error")

    def test_status_narrows(self) -> None:
        self.stock("a")
        self.exits(0, DESTROY)
        self.exits(0, DESTROY)
        counts = [len(self.runs(flags)) for flags in ["", "--all", "red", "blue", "--config teardown.toml"]]
        self.assertEqual(counts, [1, 2, 1, 0, 1])
        self.replace("teardown.toml", 'name = "red"', 'name = "blue"')
        self.assertEqual(self.runs("--config teardown.toml"), [])

    def test_where_the_state_goes(self) -> None:
        self.stock("a")
        self.exits(0, DESTROY)
        self.assertTrue((self.dir / "state/teardown/runs").is_dir())
        del self.env["XDG_STATE_HOME"]
        self.exits(0, DESTROY)
        self.assertTrue((self.dir / ".local/state/teardown/runs").is_dir())
        self.env["HOME"] = str(self.dir / "teardown.toml/not-a-directory")
        self.exits(0, DESTROY)
        self.assertTrue((self.dir / f"teardown-{os.geteuid()}/runs").is_dir())


class ExitCodes(Desk):
    def test_1_for_a_keep_rule_that_spares_nothing(self) -> None:
        self.stock("a")
        self.exits(1, f"{DESTROY} --keep thing/typo")
        self.assertEqual(self.left(), {"a"})

    def test_1_if_the_question_is_declined_and_0_if_not(self) -> None:
        self.stock("a")
        for answer, code, left in [(b"no\n", 1, {"a"}), (b"yes\n", 0, set())]:
            keyboard, terminal = pty.openpty()
            self.addCleanup(os.close, keyboard)
            self.addCleanup(os.close, terminal)
            os.write(keyboard, answer)
            self.finish(self.start("destroy --config teardown.toml --log-level error", terminal, terminal), code)
            self.assertEqual(self.left(), left)

    def test_2_for_bad_usage_or_input(self) -> None:
        self.stock("a")
        self.write("typo.toml", (self.dir / "teardown.toml").read_text() + "no-such-key = 1\n")
        for line in [
            "no-such-command",
            f"{DESTROY} --no-such-flag",
            f"{DESTROY} --deadline soon",
            f"{DESTROY} --allow no.such-remedy",
            "destroy --config teardown.toml",
            "destroy --config typo.toml --yes",
            "destroy --config missing.toml --yes",
        ]:
            self.exits(2, line)
        self.assertEqual(self.left(), {"a"})

    def test_3_for_a_blocker_which_plan_and_explain_predict(self) -> None:
        self.stock("net")
        self.put("stray", uses=[{"kind": "thing", "id": "net"}])
        for line in [PLAN, "explain --config teardown.toml", DESTROY]:
            self.assertIn("stray", self.exits(3, line))
        self.assertEqual(self.left(), {"net", "stray"})

    def test_4_at_a_deadline(self) -> None:
        self.stock("a")
        self.trouble({"a": "always in_use"})
        self.exits(4, f"{DESTROY} --resource-deadline 200ms")

    def test_5_if_the_listing_is_refused(self) -> None:
        self.stock("a")
        for kind in ["denied", "credentials"]:
            self.trouble({"discover": f"always {kind}"})
            self.exits(5, DESTROY)

    def test_6_while_another_run_lives_and_130_or_143_on_a_signal(self) -> None:
        self.stock("a")
        self.trouble({"discover": "hang"})
        for number, code in [(signal.SIGINT, 130), (signal.SIGTERM, 143)]:
            first = self.start(f"{DESTROY} --report {code}.json")
            self.wait_for("hanging-discover", first)
            self.exits(6, DESTROY)
            first.send_signal(number)
            self.finish(first, code)
            self.assertEqual(self.load(f"{code}.json")["outcome"], "interrupted")
            (self.dir / "hanging-discover").unlink()
