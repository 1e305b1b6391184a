package gnark

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"reflect"
	"slices"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"golang.org/x/crypto/sha3"
)

const defaultHash = "rfc9380"

// knownFields are those of backend.ProverConfig that are honoured. The last three are PLONK's, and groth16.Prove reads
// none of them either.
var knownFields = []string{"SolverOpts", "HashToFieldFn", "ChallengeHash", "KZGFoldingHash", "StatisticalZK"}

// proofConfig is what gnark's options ask of one proof.
type proofConfig struct {
	solverOptions []solver.Option
	// hashName names the hash of the commitments, as the daemon does.
	hashName string
}

// readOptions refuses an option that would not have the effect that it has in gnark.
func (c *circuit) readOptions(options []backend.ProverOption) (proofConfig, error) {
	given, err := backend.NewProverConfig(options...)
	if err != nil {
		return proofConfig{}, refusal("BAD_REQUEST", "gnark refuses an option: %v", err)
	}
	// The fields differ between versions of gnark, so they cannot all be named in code.
	for field, value := range reflect.ValueOf(given).Fields() {
		if !slices.Contains(knownFields, field.Name) && !value.IsZero() {
			return proofConfig{}, refusal("UNSUPPORTED", "the option that sets %s cannot be honoured by the daemon", field.Name)
		}
	}

	config := proofConfig{solverOptions: given.SolverOpts, hashName: defaultHash}
	if given.HashToFieldFn != nil && len(c.commitments) > 0 {
		config.hashName, err = c.nameOfHash(given.HashToFieldFn)
	}
	return config, err
}

// hashes are those that the daemon can check a proof with, by their names.
func (c *circuit) hashes() map[string]hash.Hash {
	return map[string]hash.Hash{
		defaultHash: c.curve.newHashToField([]byte(constraint.CommitmentDst)),
		"keccak256": sha3.NewLegacyKeccak256(),
		"sha256":    sha256.New(),
	}
}

// nameOfHash tells a hash by what it gives, since its type does not show its variant or its tag.
func (c *circuit) nameOfHash(given hash.Hash) (string, error) {
	probe := []byte("a message that tells one hash from another")
	found := digest(given, probe)
	for name, known := range c.hashes() {
		if bytes.Equal(found, digest(known, probe)) {
			return name, nil
		}
	}
	return "", refusal("UNSUPPORTED",
		"the daemon cannot check commitments with the hash %T; it has gnark's default, Keccak-256 and SHA-256", given)
}

func digest(hasher hash.Hash, message []byte) []byte {
	defer hasher.Reset()
	// Only an algebraic hash refuses a message, and then gives the digest of none.
	_, _ = hasher.Write(message)
	return hasher.Sum(nil)
}
