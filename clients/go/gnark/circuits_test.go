package gnark_test

import (
	"errors"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/consensys/gnark/std/lookup/logderivlookup"

	"proverd"
	"proverd/gnark"
)

// The tests need a daemon at PROVERD_SERVER. `tests/run tests/blackbox/test_gnark.py` starts one, and runs them.
func TestMain(m *testing.M) {
	logger.Disable()
	os.Exit(m.Run())
}

var curves = []ecc.ID{ecc.BN254, ecc.BLS12_381, ecc.BLS12_377}

// cubic proves Y = X³ + X + offset. Each commitment after the first covers the one before.
type cubic struct {
	X           frontend.Variable
	Y           frontend.Variable `gnark:",public"`
	offset      int
	commitments int
}

func (c *cubic) Define(api frontend.API) error {
	powers := []frontend.Variable{c.X, api.Mul(c.X, c.X)}
	api.AssertIsEqual(api.Add(api.Mul(powers[1], c.X), c.X, c.offset), c.Y)
	previous := c.Y
	for i := range c.commitments {
		previous = must(api.(frontend.Committer).Commit(powers[i], previous))
		api.AssertIsDifferent(previous, 0)
	}
	return nil
}

func cubicOf(x int) *cubic { return &cubic{X: x, Y: x*x*x + x} }

// equal has one constraint, so its domain has one row.
type equal struct {
	X frontend.Variable
	Y frontend.Variable `gnark:",public"`
}

func (c *equal) Define(api frontend.API) error {
	api.AssertIsEqual(c.X, c.Y)
	return nil
}

const tableLen = 300

// lookup reads a table whose entries depend on the witness.
type lookup struct {
	Step, Index frontend.Variable
	Entry       frontend.Variable `gnark:",public"`
}

func (c *lookup) Define(api frontend.API) error {
	table := logderivlookup.New(api)
	for i := range tableLen {
		table.Insert(api.Mul(c.Step, i))
	}
	for range tableLen {
		api.AssertIsEqual(table.Lookup(c.Index)[0], c.Entry)
	}
	return nil
}

func half(_ *big.Int, inputs, outputs []*big.Int) error {
	outputs[0].Rsh(inputs[0], 1)
	return nil
}

// even needs the hint half, which is not registered.
type even struct {
	Y frontend.Variable `gnark:",public"`
}

func (c *even) Define(api frontend.API) error {
	api.AssertIsEqual(api.Mul(must(api.NewHint(half, 1, c.Y))[0], 2), c.Y)
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A setup is a compiled circuit with its keys.
type setup struct {
	curve  ecc.ID
	system constraint.ConstraintSystem
	pk     groth16.ProvingKey
	vk     groth16.VerifyingKey
}

func compile(curve ecc.ID, circuit frontend.Circuit) constraint.ConstraintSystem {
	return must(frontend.Compile(curve.ScalarField(), r1cs.NewBuilder, circuit))
}

func setUp(curve ecc.ID, circuit frontend.Circuit) setup {
	system := compile(curve, circuit)
	pk, vk, err := groth16.Setup(system)
	return setup{curve, system, pk, must(vk, err)}
}

func (s setup) prover(t *testing.T, options ...gnark.Option) *gnark.Prover {
	t.Helper()
	prover, err := gnark.NewProver(t.Context(), s.system, s.pk, s.vk, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { prover.Close() })
	return prover
}

func (s setup) witness(assignment frontend.Circuit) witness.Witness {
	return must(frontend.NewWitness(assignment, s.curve.ScalarField()))
}

// verify lets gnark judge a proof.
func (s setup) verify(t *testing.T, proof groth16.Proof, assignment frontend.Circuit, options ...backend.VerifierOption) {
	t.Helper()
	if err := groth16.Verify(proof, s.vk, must(s.witness(assignment).Public()), options...); err != nil {
		t.Error("gnark rejects the proof:", err)
	}
}

// proves fails the test unless gnark accepts the prover's proof.
func (s setup) proves(t *testing.T, prover *gnark.Prover, assignment frontend.Circuit, options ...backend.ProverOption) {
	t.Helper()
	proof, err := prover.Prove(t.Context(), s.witness(assignment), options...)
	if err != nil {
		t.Error(err)
		return
	}
	s.verify(t, proof, assignment)
}

// refusedFor returns what fails the test unless a call was refused for the reason, with these words.
func refusedFor(t *testing.T, reason, words string) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		refusal, _ := errors.AsType[*proverd.Error](err)
		if refusal == nil || !refusal.Refused() || refusal.Reason != reason || !strings.Contains(refusal.Message, words) {
			t.Errorf("want %s with %q, got %v", reason, words, err)
		}
	}
}
