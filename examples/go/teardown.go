// Package teardown runs `teardown destroy`, and gives its events and its report as Go values.
package teardown

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// formatVersion is the version of the event stream that this package reads.
const formatVersion = 1

// grace is how long a cancelled run has to write its report, before it is killed.
const grace = time.Minute

// Command is one run. It deletes without asking.
type Command struct {
	// Path is the program. The default is "teardown", from PATH.
	Path string
	// Args has the target and any choices, such as {"--dir", "install"}.
	Args []string
	// Dir and Env are as in exec.Cmd.
	Dir string
	Env []string
	// Log gets the log for people, if it is set.
	Log io.Writer
	// OnEvent gets each event in order, if it is set.
	OnEvent func(Event)
}

// Error is a run that did not end clean.
type Error struct {
	// ExitCode is the command's, or -1 if a signal killed it.
	ExitCode int
	// Outcome is empty if the run gave no report.
	Outcome Outcome
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("teardown exited with code %d: %s", e.ExitCode, e.Message)
}

// Destroy returns a nil error only if the target is verified to be gone. It returns the report whenever there is one.
//
// Cancelling ctx stops the run, which still reports. The error then also matches ctx.Err().
func (c Command) Destroy(ctx context.Context) (*Report, error) {
	cmd, log := c.prepare(ctx)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	report, refusal, err := c.follow(stdout)
	if err != nil {
		// Nobody could learn what it goes on to delete.
		_ = cmd.Cancel()
		_, _ = io.Copy(io.Discard, stdout)
	}
	_ = cmd.Wait()
	failure := &Error{ExitCode: cmd.ProcessState.ExitCode(), Message: refusal}
	switch {
	case err != nil:
		failure.Message = "its output cannot be read: " + err.Error()
	case report == nil && refusal == "":
		failure.Message = "it gave no report: " + strings.TrimSpace(log.kept.String())
	case report == nil:
	case failure.ExitCode == 0 && (report.Outcome == Clean || report.Outcome == NothingFound):
		return report, nil
	default:
		failure.Outcome, failure.Message = report.Outcome, "the outcome is "+string(report.Outcome)
	}
	return report, errors.Join(failure, ctx.Err())
}

func (c Command) prepare(ctx context.Context) (*exec.Cmd, *tail) {
	path := c.Path
	if path == "" {
		path = "teardown"
	}
	cmd := exec.CommandContext(ctx, path, append([]string{"destroy", "--yes", "--output", "json"}, c.Args...)...)
	cmd.Dir, cmd.Env = c.Dir, c.Env
	// A signal, unlike a kill, still gets a report.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = grace
	log := &tail{}
	cmd.Stderr = log
	if c.Log != nil {
		cmd.Stderr = io.MultiWriter(log, c.Log)
	}
	return cmd, log
}

// follow reads the stream to its end. A run that could not start gives a refusal in place of a report.
func (c Command) follow(stream io.Reader) (report *Report, refusal string, err error) {
	// A decoder, since the report can be longer than a scanner's line.
	for lines := json.NewDecoder(stream); ; {
		var raw json.RawMessage
		if err := lines.Decode(&raw); err == io.EOF {
			return report, refusal, nil
		} else if err != nil {
			return nil, "", err
		}
		var line struct {
			Event
			Version int    `json:"version"`
			Message string `json:"message"`
		}
		if err := json.Unmarshal(raw, &line); err != nil {
			return nil, "", err
		}
		switch {
		case line.Version != formatVersion:
			return nil, "", fmt.Errorf("its version is %d, and not %d", line.Version, formatVersion)
		case line.Type == "report":
			if err := json.Unmarshal(raw, &report); err != nil {
				return nil, "", err
			}
		case line.Type == "error":
			refusal = line.Message
		case c.OnEvent != nil:
			line.Raw = raw
			c.OnEvent(line.Event)
		}
	}
}

// tail keeps the end of the log, which is all there is when the flags do not parse.
type tail struct{ kept bytes.Buffer }

func (t *tail) Write(text []byte) (int, error) {
	t.kept.Write(text)
	t.kept.Next(max(0, t.kept.Len()-2048))
	return len(text), nil
}
