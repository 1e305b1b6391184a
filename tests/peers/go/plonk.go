package main

// gnark's PLONK, on a directory made by `race.py plonk-workload`.

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/consensys/gnark/test/unsafekzg"
)

const (
	plonkProvingKey   = "gnark.keys"
	plonkVerifyingKey = "vk.bin"
)

// hexEntry is a line of a file of proofs: a compressed proof and its public witness.
type hexEntry struct {
	Proof  string `json:"proof"`
	Public string `json:"public"`
}

type plonkCircuit struct {
	Rounds int
	Seed   int64
	system constraint.ConstraintSystem
}

func compileChain(c curve, dir string) (circuit plonkCircuit, err error) {
	if err := readJSON(filepath.Join(dir, "recipe.json"), &circuit); err != nil {
		return circuit, err
	}
	circuit.system, err = frontend.Compile(c.id.ScalarField(), scs.NewBuilder, &chain{rounds: circuit.Rounds})
	return circuit, err
}

// witnesses turns circom's input into a full witness and its public part.
func (p plonkCircuit) witnesses(text []byte) (full, public witness.Witness, err error) {
	var input struct {
		Start [2]string
		Key   string
	}
	if err := json.Unmarshal(text, &input); err != nil {
		return nil, nil, err
	}
	var start0, start1, key big.Int
	if _, err := fmt.Sscan(input.Start[0]+" "+input.Start[1]+" "+input.Key, &start0, &start1, &key); err != nil {
		return nil, nil, err
	}
	field := p.system.Field()
	assignment := assignChain(p.Rounds, field, [2]*big.Int{&start0, &start1}, &key)
	if full, err = frontend.NewWitness(assignment, field); err != nil {
		return nil, nil, err
	}
	public, err = full.Public()
	return full, public, err
}

func (p plonkCircuit) readInput(dir string) (full, public witness.Witness, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "input.json"))
	if err != nil {
		return nil, nil, err
	}
	return p.witnesses(text)
}

func store(path string, write func(io.Writer) (int64, error)) error {
	var content bytes.Buffer
	if _, err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}

func load(path string, read func(io.Reader) (int64, error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = read(bufio.NewReader(file))
	return err
}

// plonkSetup stores both keys, and prints the sizes and the public witness of the directory's input.
func plonkSetup(c curve, dir string) error {
	circuit, err := compileChain(c, dir)
	if err != nil {
		return err
	}
	_, public, err := circuit.readInput(dir)
	if err != nil {
		return err
	}
	signals, err := public.MarshalBinary()
	if err != nil {
		return err
	}
	canonical, lagrange, err := unsafekzg.NewSRS(circuit.system, unsafekzg.WithToxicSeed(fmt.Append(nil, circuit.Seed)))
	if err != nil {
		return err
	}
	pk, vk, err := plonk.Setup(circuit.system, canonical, lagrange)
	if err != nil {
		return err
	}
	rows := circuit.system.GetNbConstraints() + circuit.system.GetNbPublicVariables()
	return errors.Join(
		store(filepath.Join(dir, plonkProvingKey), pk.WriteRawTo),
		store(filepath.Join(dir, plonkVerifyingKey), vk.WriteTo),
		printJSON(map[string]any{"rows": rows, "domain": c.plonkDomain(vk), "public": hex.EncodeToString(signals)}),
	)
}

type plonkProver struct {
	plonkCircuit
	pk plonk.ProvingKey
	vk plonk.VerifyingKey
}

func newPlonkProver(c curve, dir string) (plonkProver, error) {
	circuit, err := compileChain(c, dir)
	debug.FreeOSMemory() // the compiler's garbage is not the prover's
	p := plonkProver{circuit, plonk.NewProvingKey(c.id), plonk.NewVerifyingKey(c.id)}
	return p, errors.Join(
		err,
		load(filepath.Join(dir, plonkProvingKey), p.pk.UnsafeReadFrom),
		load(filepath.Join(dir, plonkVerifyingKey), p.vk.ReadFrom),
	)
}

func (p plonkProver) checkedProof(full, public witness.Witness) (plonk.Proof, error) {
	proof, err := plonk.Prove(p.system, p.pk, full)
	if err != nil {
		return nil, err
	}
	return proof, plonk.Verify(proof, p.vk, public)
}

// plonkProve prints, for each run, gnark's time without its solver, and the solver's.
func plonkProve(c curve, dir string, runs int) error {
	prover, err := newPlonkProver(c, dir)
	if err != nil {
		return err
	}
	full, public, err := prover.readInput(dir)
	if err != nil {
		return err
	}
	took := recordPhases()
	for range runs {
		if _, err := prover.checkedProof(full, public); err != nil {
			return err
		}
	}
	seconds, solver, err := took.proverAndSolver(runs)
	if err != nil {
		return err
	}
	// Unlike Groth16's, this time includes the solver, for which all the heavy work waits.
	for i := range seconds {
		seconds[i] -= solver[i]
	}
	return printJSON(map[string]any{"seconds": seconds, "solver_seconds": solver})
}

// plonkProofs proves each line of circom inputs.
func plonkProofs(c curve, dir, inputs, out string) error {
	prover, err := newPlonkProver(c, dir)
	if err != nil {
		return err
	}
	lines, err := readLines(inputs)
	if err != nil {
		return err
	}
	_, err = onAllCores(len(lines), func(i int) error {
		full, public, err := prover.witnesses(lines[i])
		if err != nil {
			return err
		}
		proof, err := prover.checkedProof(full, public)
		if err != nil {
			return err
		}
		lines[i], err = formatEntry(proof, public)
		return err
	})
	if err != nil {
		return err
	}
	return os.WriteFile(out, append(bytes.Join(lines, []byte("\n")), '\n'), 0o644)
}

func formatEntry(proof plonk.Proof, public witness.Witness) ([]byte, error) {
	var compressed bytes.Buffer
	if _, err := proof.WriteTo(&compressed); err != nil {
		return nil, err
	}
	signals, err := public.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(hexEntry{hex.EncodeToString(compressed.Bytes()), hex.EncodeToString(signals)})
}

func parseEntry(id ecc.ID, line []byte) (plonk.Proof, witness.Witness, error) {
	var entry hexEntry
	if err := json.Unmarshal(line, &entry); err != nil {
		return nil, nil, err
	}
	compressed, badProof := hex.DecodeString(entry.Proof)
	signals, badSignals := hex.DecodeString(entry.Public)
	public, badField := witness.New(id.ScalarField())
	if err := errors.Join(badProof, badSignals, badField); err != nil {
		return nil, nil, err
	}
	proof := plonk.NewProof(id)
	_, err := proof.ReadFrom(bytes.NewReader(compressed))
	return proof, public, errors.Join(err, public.UnmarshalBinary(signals))
}

// plonkVerify times parsing and verifying every line, one by one, on all cores; then verifying alone.
func plonkVerify(c curve, dir, path string, runs int) error {
	vk := plonk.NewVerifyingKey(c.id)
	if err := load(filepath.Join(dir, plonkVerifyingKey), vk.ReadFrom); err != nil {
		return err
	}
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	proofs := make([]plonk.Proof, len(lines))
	publics := make([]witness.Witness, len(lines))
	check := func(i int) error { return plonk.Verify(proofs[i], vk, publics[i]) }
	parseAndCheck := func(i int) (err error) {
		if proofs[i], publics[i], err = parseEntry(c.id, lines[i]); err != nil {
			return err
		}
		return check(i)
	}

	seconds := make([]float64, runs)
	parsed := make([]float64, runs)
	for run := range runs {
		if seconds[run], err = onAllCores(len(lines), parseAndCheck); err != nil {
			return err
		}
		if parsed[run], err = onAllCores(len(lines), check); err != nil {
			return err
		}
	}
	return printJSON(map[string]any{"seconds": seconds, "parsed_seconds": parsed})
}
