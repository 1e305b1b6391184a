// Command race-gnark is the gnark peer. It works on a directory made by `race-ark make`.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"time"

	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/logger"
	"github.com/rs/zerolog"
)

const usage = `usage:
  race-gnark setup <dir>
  race-gnark prove <dir> <runs>`

func main() {
	logger.Disable()
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New(usage)
	}
	command, dir := args[0], args[1]
	key, err := readKey(filepath.Join(dir, "verification_key.json"))
	if err != nil {
		return err
	}
	c, known := curves[key.Curve]
	if !known {
		return fmt.Errorf("unknown curve %q", key.Curve)
	}
	runs, notCount := strconv.Atoi(args[len(args)-1])
	switch {
	case command == "setup" && len(args) == 2:
		return setup(c, dir)
	case command == "prove" && len(args) == 3 && notCount == nil:
		return prove(c, dir, runs)

	}
	return errors.New(usage)
}

// setup stores gnark's own keys for the circuit: its H query differs from a .zkey's.
func setup(c curve, dir string) error {
	system, err := readR1CS(c, filepath.Join(dir, "circuit.r1cs"))
	if err != nil {
		return err
	}
	pk, vk, err := groth16.Setup(system)
	if err != nil {
		return err
	}
	var keys bytes.Buffer
	if _, err := vk.WriteRawTo(&keys); err != nil {
		return err
	}
	if err := pk.WriteDump(&keys); err != nil {
		return err
	}
	path := filepath.Join(dir, "gnark.keys")
	if err := os.WriteFile(path+".part", keys.Bytes(), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func readKeys(c curve, path string) (groth16.ProvingKey, groth16.VerifyingKey, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	pk, vk := groth16.NewProvingKey(c.id), groth16.NewVerifyingKey(c.id)
	if _, err := vk.ReadFrom(in); err != nil {
		return nil, nil, err
	}
	return pk, vk, pk.ReadDump(in)
}

// prove prints, for each run, gnark's time without its solver, and the solver's.
func prove(c curve, dir string, runs int) error {
	system, err := readR1CS(c, filepath.Join(dir, "circuit.r1cs"))
	if err != nil {
		return err
	}
	full, err := readWitness(system, filepath.Join(dir, "witness.wtns"))
	if err != nil {
		return err
	}
	public, err := full.Public()
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // parsing garbage is ours, not gnark's
	pk, vk, err := readKeys(c, filepath.Join(dir, "gnark.keys"))
	if err != nil {
		return err
	}

	// gnark reports the two phases only through its log.
	var log bytes.Buffer
	zerolog.DurationFieldUnit = time.Second
	logger.Set(zerolog.New(&log))
	for range runs {
		proof, err := groth16.Prove(system, pk, full)
		if err != nil {
			return err
		}
		if err := groth16.Verify(proof, vk, public); err != nil {
			return err
		}
	}
	took, err := durations(&log)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"seconds":        took["prover done"],
		"solver_seconds": took["constraint system solver done"],
		"constraints":    system.GetNbConstraints(),
		"wires":          wireCount(system),
	})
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
