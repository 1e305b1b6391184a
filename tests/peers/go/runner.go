package main

// Files, clocks and threads, for both Groth16 and PLONK.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/consensys/gnark/logger"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
)

func readJSON(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewDecoder(file).Decode(value)
}

// readLines returns the lines of a file, each with its line feed.
func readLines(path string) ([][]byte, error) {
	content, err := os.ReadFile(path)
	return slices.Collect(bytes.Lines(content)), err
}

func printJSON(fields map[string]any) error {
	line, err := json.Marshal(fields)
	if err == nil {
		_, err = fmt.Printf("%s\n", line)
	}
	return err
}

// phaseTimes stands in for gnark's log file, since only there does gnark tell how long a phase
// took. It keeps the seconds under the message that ends the phase.
type phaseTimes map[string][]float64

// recordPhases makes gnark report to a new phaseTimes.
func recordPhases() phaseTimes {
	times := phaseTimes{}
	logger.Set(zerolog.New(zerolog.SyncWriter(times)))
	return times
}

// Write takes one event of the log.
func (times phaseTimes) Write(event []byte) (int, error) {
	var phase struct {
		Message      string  `json:"message"`
		Milliseconds float64 `json:"took"`
	}
	err := json.Unmarshal(event, &phase)
	times[phase.Message] = append(times[phase.Message], phase.Milliseconds/1000)
	return len(event), err
}

// proverAndSolver returns the seconds of those two phases in each of `count` proofs.
func (times phaseTimes) proverAndSolver(count int) (prover, solver []float64, err error) {
	prover = times["prover done"]
	solver = times["constraint system solver done"]
	if len(prover) != count || len(solver) != count {
		err = fmt.Errorf("gnark timed %d provers and %d solvers in %d proofs", len(prover), len(solver), count)
	}
	return prover, solver, err
}

// onAllCores has a goroutine for each core draw the indexes below count from a queue, and call
// work on them. It returns the seconds until the queue is done.
func onAllCores(count int, work func(index int) error) (float64, error) {
	queue := make(chan int, count)
	for index := range count {
		queue <- index
	}
	close(queue)
	drain := func() error {
		for index := range queue {
			if err := work(index); err != nil {
				return fmt.Errorf("line %d: %w", index+1, err)
			}
		}
		return nil
	}

	began := time.Now()
	var group errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		group.Go(drain)
	}
	err := group.Wait()
	return time.Since(began).Seconds(), err
}
