// Package gnark makes gnark's Groth16 proofs on a proverd daemon, with the keys that you already have.
//
// The witness is solved in this process, since hints are Go functions. All else runs on the daemon, which verifies each
// proof before it returns it. Nothing falls back to gnark's prover.
package gnark

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"

	"proverd"
)

// A Prover makes the proofs of one circuit. Goroutines may share it. It does not keep the proving key.
type Prover struct {
	*circuit
	client     *proverd.Client
	ownsClient bool
	remote     *proverd.GnarkCircuit
}

// NewProver sends the daemon what it lacks of a circuit and its keys, and waits until it is ready to prove. The daemon
// keeps them, so a program that starts again sends nothing.
func NewProver(
	ctx context.Context, system constraint.ConstraintSystem, pk groth16.ProvingKey, vk groth16.VerifyingKey, options ...Option,
) (*Prover, error) {
	if pk == nil {
		return nil, refusal("BAD_REQUEST", "the proving key is nil")
	}
	if vk != nil && pk.CurveID() != vk.CurveID() {
		return nil, refusal("CURVE_MISMATCH", "the proving key is for the curve %s, but the verifying key is for %s", pk.CurveID(), vk.CurveID())
	}
	// A dump is the quickest form to write and to load.
	return newProver(ctx, system, pk.WriteDump, vk, options)
}

// NewProverFromFile is [NewProver] for a proving key that WriteTo, WriteRawTo or WriteDump has written to a file. The
// key is never in this process's memory.
func NewProverFromFile(
	ctx context.Context, system constraint.ConstraintSystem, pkPath string, vk groth16.VerifyingKey, options ...Option,
) (*Prover, error) {
	copyFile := func(out io.Writer) error {
		file, err := os.Open(pkPath)
		if err != nil {
			return err
		}
		defer file.Close()
		copied, err := io.Copy(out, file)
		if err == nil && copied == 0 {
			return fmt.Errorf("%s: it is empty", pkPath)
		}
		return err
	}
	return newProver(ctx, system, copyFile, vk, options)
}

func newProver(
	ctx context.Context, system constraint.ConstraintSystem, writeProvingKey proverd.Content, vk groth16.VerifyingKey, options []Option,
) (*Prover, error) {
	circuit, err := openCircuit(system)
	if err != nil {
		return nil, err
	}
	if vk == nil {
		return nil, refusal("BAD_REQUEST", "the verifying key is nil")
	}
	if vk.CurveID() != circuit.curve.id {
		return nil, refusal("CURVE_MISMATCH", "the circuit is for the curve %s, but the key is for %s", circuit.curve.id, vk.CurveID())
	}

	var chosen settings
	for _, option := range options {
		option(&chosen)
	}
	prover := &Prover{circuit: circuit, client: chosen.client}
	if prover.client == nil {
		if prover.client, err = proverd.Connect(ctx, proverd.Options{}); err != nil {
			return nil, err
		}
		prover.ownsClient = true
	}

	writeKeys := func(out io.Writer) error {
		if _, err := vk.WriteRawTo(out); err != nil {
			return err
		}
		return writeProvingKey(out)
	}
	files := proverd.GnarkFiles{
		Name:        chosen.name,
		Curve:       circuit.curve.name,
		Key:         writeKeys,
		Constraints: circuit.writeConstraints,
		Device:      chosen.device,
	}
	if prover.remote, err = prover.client.AddGnarkCircuit(ctx, files); err != nil {
		prover.Close()
		return nil, err
	}
	return prover, nil
}

// Prove takes the place of groth16.Prove. An option that cannot be honoured is an error. The end of ctx cancels the
// daemon's work.
func (p *Prover) Prove(ctx context.Context, fullWitness witness.Witness, options ...backend.ProverOption) (groth16.Proof, error) {
	request, err := p.request(ctx, fullWitness, options)
	if err != nil {
		return nil, err
	}
	made, err := p.remote.Prove(ctx, request)
	if err != nil {
		return nil, err
	}
	return p.readProof(made)
}

// request solves a witness, and describes its proof.
func (p *Prover) request(ctx context.Context, fullWitness witness.Witness, options []backend.ProverOption) (proverd.GnarkRequest, error) {
	config, err := p.readOptions(options)
	if err != nil {
		return proverd.GnarkRequest{}, err
	}
	wtns, err := p.solve(ctx, fullWitness, config)
	return proverd.GnarkRequest{Witness: wtns, Hash: config.hashName}, err
}

func (p *Prover) readProof(made *proverd.BinaryProof) (groth16.Proof, error) {
	proof := groth16.NewProof(p.curve.id)
	if _, err := proof.ReadFrom(bytes.NewReader(made.Proof)); err != nil {
		return nil, fmt.Errorf("gnark cannot read the daemon's proof: %w", err)
	}
	return proof, nil
}

// Close closes the connection, unless [WithClient] gave it. The daemon keeps the circuit, and jobs go on.
func (p *Prover) Close() error {
	if !p.ownsClient {
		return nil
	}
	return p.client.Close()
}
