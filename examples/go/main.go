// Runs `teardown destroy` and follows its events: go run main.go --dir ./install
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
)

type line struct {
	Version  int
	Event    string
	Outcome  string // of the report
	Message  string // of an error
	Resource struct{ Kind, ID string }
}

func destroy(ctx context.Context, target []string) (last line, err error) {
	cmd := exec.CommandContext(ctx, "teardown", append([]string{"destroy", "--yes", "--output", "json"}, target...)...)
	// A signal, unlike a kill, still gets a report.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return last, err
	}
	if err := cmd.Start(); err != nil {
		return last, err
	}
	// A decoder, since the report can be longer than a scanner's line.
	for lines := json.NewDecoder(stdout); lines.More(); {
		last = line{}
		if err := lines.Decode(&last); err != nil {
			return last, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
		}
		if last.Event == "deleted" {
			log.Printf("deleted %q %q", last.Resource.Kind, last.Resource.ID)
		}
	}
	return last, cmd.Wait()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	last, err := destroy(ctx, os.Args[1:])
	if err != nil {
		log.Fatalf("not clean: %s%s (%v)", last.Outcome, last.Message, err)
	}
	log.Printf("outcome: %s", last.Outcome)
}
