// A client of proverd. docs/clients.md shows how to generate its stubs and run it.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
)

const usage = `usage: client register NAME KEY
       client prove NAME WITNESS PROOF PUBLIC
       client verify NAME PROOFS.jsonl
       client job NAME WITNESS PROOF PUBLIC [REQUEST_ID]`

// run returns the exit status, which counts only if there is no error.
func run(ctx context.Context, words []string) (exit, error) {
	d, err := connect()
	if err != nil {
		return exitFault, err
	}
	switch {
	case len(words) == 3 && words[0] == "register":
		return exitDone, d.register(ctx, words[1], words[2])
	case len(words) == 5 && words[0] == "prove":
		response, err := d.prove(ctx, words[1], words[2])
		if err != nil {
			return exitFault, err
		}
		return exitDone, save(response, words[3], words[4])
	case len(words) == 3 && words[0] == "verify":
		return d.verify(ctx, words[1], words[2])
	case (len(words) == 5 || len(words) == 6) && words[0] == "job":
		// Made once, outside every retry: a new id would make a new job.
		requestID := rand.Text()
		if len(words) == 6 && words[5] != "" {
			requestID = words[5]
		}
		response, err := d.proveDurably(ctx, words[1], words[2], requestID)
		if err != nil {
			return exitFault, err
		}
		return exitDone, save(response, words[3], words[4])
	}
	fmt.Fprintln(os.Stderr, usage)
	return exitRefused, nil
}

func main() {
	log.SetFlags(0)
	status, err := run(context.Background(), os.Args[1:])
	if err != nil {
		failed := failureOf(err)
		log.Printf("error: %v", failed)
		status = failed.exit()
	}
	os.Exit(int(status))
}
