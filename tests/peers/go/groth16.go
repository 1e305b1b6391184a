package main

// gnark's Groth16, on a directory made by `race-ark make`.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/consensys/gnark/backend/groth16"
)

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

	log := captureLog()
	for range runs {
		proof, err := groth16.Prove(system, pk, full)
		if err != nil {
			return err
		}
		if err := groth16.Verify(proof, vk, public); err != nil {
			return err
		}
	}
	took, err := durations(log)
	if err != nil {
		return err
	}
	return printJSON(map[string]any{
		"seconds":        took[proverDone],
		"solver_seconds": took[solverDone],
		"constraints":    system.GetNbConstraints(),
		"wires":          wireCount(system),
	})
}

// verify times parsing and verifying every line, one by one, on all cores.
func verify(c curve, key keyJSON, path string, runs int) error {
	check, err := c.newVerifier(key)
	if err != nil {
		return err
	}
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	seconds := make([]float64, runs)
	for run := range runs {
		seconds[run], err = onAllCores(len(lines), func(i int) error {
			var entry entryJSON
			if err := json.Unmarshal(lines[i], &entry); err != nil {
				return err
			}
			return check(entry)
		})
		if err != nil {
			return err
		}
	}
	return printJSON(map[string]any{"seconds": seconds})
}
