package teardown_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/teardown"
)

// withStep is the real command, from PATH, on a config with one step.
func withStep(t *testing.T, script string) teardown.Command {
	dir := t.TempDir()
	config := "name = 'red'\n[[step]]\nname = 'drain'\nrun = ['sh', '-c', '" + script + "']\n"
	if err := os.WriteFile(filepath.Join(dir, "teardown.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=/usr/bin:/bin", "XDG_STATE_HOME=" + dir}
	return teardown.Command{Args: []string{"--config", "teardown.toml"}, Dir: dir, Env: env}
}

func failureOf(t *testing.T, err error) *teardown.Error {
	var failure *teardown.Error
	if !errors.As(err, &failure) {
		t.Fatalf("the error is %v", err)
	}
	return failure
}

func TestACleanRunGivesItsEventsAndReport(t *testing.T) {
	command := withStep(t, "touch drained")
	var deleted []teardown.Key
	command.OnEvent = func(event teardown.Event) {
		if event.Type == "deleted" {
			deleted = append(deleted, *event.Resource)
		}
	}
	report, err := command.Destroy(context.Background())
	if _, missing := os.Stat(filepath.Join(command.Dir, "drained")); err != nil || missing != nil {
		t.Fatal(err, missing)
	}
	step := teardown.Key{Kind: "step", ID: "drain"}
	if len(deleted) != 1 || deleted[0] != step || report.Resources[0].Key != step {
		t.Errorf("deleted %v, and reported %+v", deleted, report)
	}
	if audit := report.Audit; audit.Changes[0].Key != step || audit.Ended.Before(audit.Began) {
		t.Errorf("the audit is %+v", audit)
	}
}

func TestTheInstallersShapeFailsOnABlockedRun(t *testing.T) {
	type ClusterQuota struct{}
	destroyer := &teardown.Destroyer[ClusterQuota]{Command: withStep(t, "echo no licence; exit 9")}
	var asInstaller interface{ Run() (*ClusterQuota, error) } = destroyer
	_, err := asInstaller.Run()
	if failure := failureOf(t, err); failure.ExitCode != 3 || failure.Outcome != teardown.Blocked {
		t.Errorf("the failure is %+v", failure)
	}
	if problem := destroyer.Report.Resources[0].Error; !strings.Contains(problem.Message, "no licence") {
		t.Errorf("the problem is %+v", problem)
	}
}

func TestCancellingStillGivesAReport(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	command := withStep(t, "sleep 600")
	command.OnEvent = func(event teardown.Event) {
		if event.Type == "pass_started" {
			cancel()
		}
	}
	report, err := command.Destroy(ctx)
	if !errors.Is(err, context.Canceled) || failureOf(t, err).ExitCode != 130 || report.Outcome != teardown.Interrupted {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestARunThatCannotStartSaysWhy(t *testing.T) {
	for flag, cause := range map[string]string{"--deadline=0s": "more than zero", "--dedline=1h": "--dedline"} {
		command := withStep(t, "true")
		command.Args = append(command.Args, flag)
		report, err := command.Destroy(context.Background())
		if failure := failureOf(t, err); report != nil || failure.ExitCode != 2 || !strings.Contains(failure.Message, cause) {
			t.Errorf("%s: got %+v and %v", flag, report, err)
		}
	}
}

func TestExitZeroWithoutAReportIsNotClean(t *testing.T) {
	for _, program := range []string{"true", "echo"} {
		if _, err := (teardown.Command{Path: program}).Destroy(context.Background()); err == nil {
			t.Errorf("%s passed for a clean run", program)
		}
	}
}
