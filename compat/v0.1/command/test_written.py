"""The saved plan and the journals that the released command wrote for the plugin."""

import fcntl
import shutil

from desk import DESTROY, PATIENCE, SPARED, WRITTEN, Desk


class SavedPlan(Desk):
    def setUp(self) -> None:
        super().setUp()
        shutil.copyfile(WRITTEN / "plugin/saved-plan.json", self.dir / "saved.json")
        (self.dir / "teardown.toml").unlink()

    def test_it_still_runs(self) -> None:
        self.exits(0, "destroy --plan saved.json --yes")
        self.assertEqual(self.left(), SPARED)
        self.assertEqual(self.lines("log")[:2], ["drain", "revoke"])

    def test_it_still_spares_what_is_new_or_replaced(self) -> None:
        self.put("new", tags={"team": "red"})
        self.put("vm", incarnation="v2", tags={"team": "red"})
        self.exits(3, "destroy --plan saved.json --yes")
        self.assertEqual(self.left(), SPARED | {"new", "vm"})


class HalfDoneRun(Desk):
    """The release was killed after deleting `pool`, the only evidence that `check` and `probe` are ours."""

    def setUp(self) -> None:
        super().setUp()
        shutil.rmtree(self.dir / "world")
        self.copy(WRITTEN / "plugin/world", "world")
        self.copy(WRITTEN / "plugin/state", "state")
        self.assertEqual(self.left(), SPARED | {"check", "probe"})

    def test_it_is_finished(self) -> None:
        self.exits(0, DESTROY)
        self.assertEqual(self.left(), SPARED)

    def test_without_the_proofs_they_stay(self) -> None:
        shutil.rmtree(self.dir / "state/teardown/derived")
        self.start(DESTROY).communicate(timeout=PATIENCE)
        self.assertEqual(self.lines("log"), ["drain", "revoke"])
        self.assertEqual(self.left(), SPARED | {"check", "probe"})

    def test_no_proof_covers_a_namesake(self) -> None:
        self.put("check", incarnation="c2")
        self.put("probe", name="Probe", tags={"role": "other"})
        # The journal says that the first `lease` is gone.
        self.put("lease")
        self.start(DESTROY).communicate(timeout=PATIENCE)
        self.assertEqual(self.lines("log"), ["drain", "revoke"])
        self.assertEqual(self.left(), SPARED | {"check", "probe", "lease"})

    def test_its_status_is_read(self) -> None:
        died, ended = self.runs("--all")
        self.assertEqual((died["state"], died["outcome"], died["finished"], died["remaining"]), ("died", None, 8, 2))
        self.assertEqual({it["id"] for it in died["left"]}, {"check", "probe"})
        self.assertEqual(
            {(it["provider"], it["owner"]) for it in died["targets"]}, {("steps", "red"), ("store", "red")}
        )
        self.assertEqual((ended["state"], ended["outcome"]), ("ended", "blocked"))
        self.assertEqual({it["id"]: it["outcome"] for it in ended["left"]}, {"net": "blocked", "zone": "failed"})

    def test_a_run_that_its_embedder_dropped_has_ended(self) -> None:
        journal = max((self.dir / "state/teardown/runs").iterdir())
        with journal.open("a") as lines:
            lines.write('{"dropped":{"at":"2026-12-26T11:37:40Z","outcome":"interrupted"}}\n')
        dropped = self.runs()[0]
        self.assertEqual((dropped["state"], dropped["outcome"]), ("ended", "interrupted"))

    def test_a_step_that_a_release_left_running_is_not_started_again(self) -> None:
        with (self.dir / "state/teardown/steps/red+drain.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.exits(4, f"{DESTROY} --deadline 2s")
        self.assertEqual(self.lines("log"), [])

    def test_each_lock_of_a_live_release_still_excludes_a_run(self) -> None:
        locks = list((self.dir / "state/teardown/locks").iterdir())
        self.assertEqual(len(locks), 2)
        for path in locks:
            with path.open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self.exits(6, DESTROY)
