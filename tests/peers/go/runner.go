package main

// What the Groth16 and PLONK runners share.

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/consensys/gnark/logger"
	"github.com/rs/zerolog"
)

// Messages in gnark's log.
const (
	proverDone = "prover done"
	solverDone = "constraint system solver done"
)

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func readLines(path string) ([][]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.Split(bytes.TrimSpace(text), []byte("\n")), err
}

func printJSON(report map[string]any) error {
	return json.NewEncoder(os.Stdout).Encode(report)
}

// captureLog collects gnark's log, the only place where it reports the time of its phases.
func captureLog() io.Reader {
	var log bytes.Buffer
	zerolog.DurationFieldUnit = time.Second
	logger.Set(zerolog.New(&log))
	return &log
}

// durations groups the "took" fields of a log by message.
func durations(log io.Reader) (map[string][]float64, error) {
	took := map[string][]float64{}
	for lines := json.NewDecoder(log); lines.More(); {
		var line struct {
			Message string
			Took    float64
		}
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		took[line.Message] = append(took[line.Message], line.Took)
	}
	return took, nil
}

// onAllCores does work(i) for every i below count, and returns the seconds that it took.
func onAllCores(count int, work func(i int) error) (float64, error) {
	start := time.Now()
	errs := make([]error, count)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < count; i = int(next.Add(1) - 1) {
				errs[i] = work(i)
			}
		})
	}
	workers.Wait()
	return time.Since(start).Seconds(), errors.Join(errs...)
}
