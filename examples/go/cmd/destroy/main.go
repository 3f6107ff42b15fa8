// Destroy runs `teardown destroy` and follows its events: go run ./cmd/destroy --dir ./install
package main

import (
	"context"
	"log"
	"os"
	"os/signal"

	"example.com/teardown"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	show := func(event teardown.Event) {
		if event.Type == "deleted" {
			log.Printf("deleted %q %q", event.Resource.Kind, event.Resource.ID)
		}
	}
	report, err := teardown.Command{Args: os.Args[1:], OnEvent: show}.Destroy(ctx)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("outcome: %s", report.Outcome)
}
