package proverd

import (
	"cmp"
	"context"
	"strings"
	"time"

	api "proverd/proverdv1"
)

// The waits for a validation. Each is half as long again as the one before.
const (
	firstPoll   = 4 * time.Millisecond
	longestPoll = 250 * time.Millisecond
)

// A Key is the files of a circuit. Each field but the first means what the flag of its name means to
// `proverd circuit add`.
type Key struct {
	// Path is a proving key, or a verifying key for a circuit that only verifies.
	Path       string
	Wasm, R1CS string
	// These take the flags' values, such as "gnark", "plonk", "bls12-381" and "keccak256".
	Format, System, Curve, Hash, Transcript string
	// These have 32 bytes each, or are nil.
	Program, VKRoot, ControlRoot, ControlID []byte
	AllowForgeableKey                       bool
	Replace, DropWasm, DropR1CS             bool
}

// A Circuit is a registered circuit that is ready.
type Circuit struct {
	Name      string
	KeySHA256 string
	// CanProve is false if the key only verifies.
	CanProve      bool
	PublicSignals int
	// Warnings are what its owner should know, such as that anyone can forge the key's proofs.
	Warnings []string
}

// AddCircuit uploads what the daemon lacks of a key, and waits until the circuit is ready. It is safe to repeat.
func (c *Client) AddCircuit(ctx context.Context, name string, key Key) (*Circuit, error) {
	files, err := key.describe()
	if err != nil {
		return nil, err
	}
	if err := c.uploadFiles(ctx, key, files); err != nil {
		return nil, err
	}
	var circuit *api.Circuit
	if key.Replace {
		request := &api.ReplaceCircuitRequest{Name: name, Files: files, DropR1Cs: key.DropR1CS, DropWitnessGenerator: key.DropWasm}
		circuit, err = call(ctx, c, c.circuits.ReplaceCircuit, request)
	} else {
		circuit, err = c.createCircuit(ctx, name, files)
	}
	if err != nil {
		return nil, err
	}
	if problem := circuit.GetProblem(); problem != nil {
		return nil, fromProblem(problem)
	}
	ready := &Circuit{
		Name:          name,
		KeySHA256:     files.KeySha256,
		CanProve:      circuit.GetCanProve(),
		PublicSignals: int(circuit.GetPublicSignals()),
	}
	for _, warning := range circuit.GetWarnings() {
		ready.Warnings = append(ready.Warnings, warning.GetMessage())
	}
	return ready, nil
}

// choose sets an enum of the API from a flag's value. The enum's values have the prefix.
func choose[Enum ~int32](enum *Enum, values map[string]int32, prefix, option, value string) error {
	if value == "" {
		return nil
	}
	number, ok := values[prefix+strings.ReplaceAll(strings.ToUpper(value), "-", "_")]
	if !ok {
		return refusal("BAD_REQUEST", "there is no %s %q", option, value)
	}
	*enum = Enum(number)
	return nil
}

// describe returns all of CircuitFiles but the digests.
func (key Key) describe() (*api.CircuitFiles, error) {
	if (key.DropWasm || key.DropR1CS) && !key.Replace {
		return nil, refusal("BAD_REQUEST", "a file can be dropped only with replace")
	}
	// The API would take an empty program for none, and trust them all.
	if key.Program != nil && len(key.Program) == 0 {
		return nil, refusal("BAD_REQUEST", "program is empty")
	}
	files := &api.CircuitFiles{
		Program:           key.Program,
		VkRoot:            key.VKRoot,
		ControlRoot:       key.ControlRoot,
		ControlId:         key.ControlID,
		AllowForgeableKey: key.AllowForgeableKey,
	}
	return files, cmp.Or(
		choose(&files.Format, api.KeyFormat_value, "KEY_FORMAT_", "format", key.Format),
		choose(&files.System, api.ProofSystem_value, "PROOF_SYSTEM_", "system", key.System),
		choose(&files.Curve, api.Curve_value, "CURVE_", "curve", key.Curve),
		choose(&files.CommitmentHash, api.CommitmentHash_value, "COMMITMENT_HASH_", "hash", key.Hash),
		choose(&files.TranscriptHash, api.TranscriptHash_value, "TRANSCRIPT_HASH_", "transcript", key.Transcript),
	)
}

// uploadFiles puts the digest of each file of the key in files.
func (c *Client) uploadFiles(ctx context.Context, key Key, files *api.CircuitFiles) error {
	paths := map[*string]string{&files.KeySha256: key.Path, &files.WitnessGeneratorSha256: key.Wasm, &files.R1CsSha256: key.R1CS}
	sources := map[*string]source{}
	var err error
	// A missing file is found before a large one is sent.
	for digest, path := range paths {
		if path == "" {
			continue
		}
		if sources[digest], err = fileSource(path); err != nil {
			return err
		}
	}
	for digest, file := range sources {
		if *digest, err = c.uploadArtifact(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) createCircuit(ctx context.Context, name string, files *api.CircuitFiles) (*api.Circuit, error) {
	request := &api.CreateCircuitRequest{Name: name, Files: files}
	circuit, err := call(ctx, c, c.circuits.CreateCircuit, request)
	pause := firstPoll
	for circuit.GetState() == api.CircuitState_CIRCUIT_STATE_VALIDATING {
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		pause = min(longestPoll, pause*3/2)
		circuit, err = call(ctx, c, c.circuits.GetCircuit, &api.GetCircuitRequest{Name: name})
		isGone := err != nil && fromCall(err).Reason == "NOT_FOUND"
		// Another caller has seen the validation fail, and has freed the name.
		if isGone || err == nil && circuit.GetFiles().GetKeySha256() != files.KeySha256 {
			circuit, err = call(ctx, c, c.circuits.CreateCircuit, request)
		}
	}
	if circuit.GetState() == api.CircuitState_CIRCUIT_STATE_FAILED {
		// The refusal matters more than a failure to tidy up.
		_, _ = c.circuits.DeleteCircuit(ctx, &api.DeleteCircuitRequest{Name: name})
	}
	return circuit, err
}
