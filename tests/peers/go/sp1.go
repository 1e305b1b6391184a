package main

// gnark on the proofs that are inside SP1's receipts.

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"hash"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	"github.com/consensys/gnark/backend"
	groth16bn254 "github.com/consensys/gnark/backend/groth16/bn254"
	plonkbn254 "github.com/consensys/gnark/backend/plonk/bn254"
)

const groth16Bytes = 256

// unwrapped is a line of a file of proofs: what MarshalSolidity gives, and the public signals.
type unwrapped struct {
	Proof  []byte
	Public fr.Vector
}

// sp1Verify times verifying every line, one by one, on all cores. Parsing is not timed.
func sp1Verify(key, path string, runs int) error {
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	entries := make([]unwrapped, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line, &entries[i]); err != nil {
			return err
		}
	}
	prepare := preparePlonk
	if len(entries[0].Proof) == groth16Bytes {
		prepare = prepareGroth16
	}
	check, err := prepare(key, entries)
	if err != nil {
		return err
	}
	seconds := make([]float64, runs)
	for run := range runs {
		if seconds[run], err = onAllCores(len(entries), check); err != nil {
			return err
		}
	}
	return printJSON(map[string]any{"seconds": seconds})
}

func prepareGroth16(key string, entries []unwrapped) (func(int) error, error) {
	var vk groth16bn254.VerifyingKey
	err := load(key, vk.ReadFrom)
	proofs := make([]groth16bn254.Proof, len(entries))
	for i, entry := range entries {
		proof, words := &proofs[i], entry.Proof
		err = errors.Join(err, proof.Ar.Unmarshal(words[:64]), proof.Bs.Unmarshal(words[64:192]), proof.Krs.Unmarshal(words[192:]))
	}
	return func(i int) error { return groth16bn254.Verify(&proofs[i], &vk, entries[i].Public) }, err
}

func preparePlonk(key string, entries []unwrapped) (func(int) error, error) {
	var vk plonkbn254.VerifyingKey
	if err := load(key, vk.ReadFrom); err != nil {
		return nil, err
	}
	proofs := make([]plonkbn254.Proof, len(entries))
	for i, entry := range entries {
		proofs[i] = plonkbn254.UnmarshalSolidity(entry.Proof, len(vk.Qcp))
		// gnark's own reader leaves room for one value too many.
		opening := &proofs[i].BatchedProof
		opening.ClaimedValues = opening.ClaimedValues[:6+len(vk.Qcp)]
		value, err := linearisedValue(&proofs[i], &vk, entry.Public)
		if err != nil {
			return nil, err
		}
		opening.ClaimedValues[0].SetBigInt(value)
	}
	return func(i int) error { return plonkbn254.Verify(&proofs[i], &vk, entries[i].Public) }, nil
}

// recorder is a hash that keeps its digests, as numbers.
type recorder struct {
	hash.Hash
	digests []*big.Int
}

func (r *recorder) Sum(prefix []byte) []byte {
	digest := r.Hash.Sum(prefix)
	r.digests = append(r.digests, new(big.Int).SetBytes(digest))
	return digest
}

func number(element fr.Element) *big.Int {
	return element.BigInt(new(big.Int))
}

func product(factors ...*big.Int) *big.Int {
	result := big.NewInt(1)
	for _, factor := range factors {
		result.Mul(result, factor).Mod(result, fr.Modulus())
	}
	return result
}

func sum(terms ...*big.Int) *big.Int {
	result := new(big.Int)
	for _, term := range terms {
		result.Add(result, term)
	}
	return result
}

// linearisedValue computes the one value that gnark's verifier needs and a proof for Solidity leaves out.
func linearisedValue(proof *plonkbn254.Proof, vk *plonkbn254.VerifyingKey, public fr.Vector) (*big.Int, error) {
	// Without the value the verifier fails, but only after it has drawn the challenges.
	challenges := &recorder{Hash: sha256.New()}
	if err := plonkbn254.Verify(proof, vk, public, backend.WithVerifierChallengeHashFunction(challenges)); len(challenges.digests) != 4 {
		return nil, errors.Join(errors.New("gnark did not draw four challenges"), err)
	}
	gamma, beta, alpha, zeta := challenges.digests[0], challenges.digests[1], challenges.digests[2], challenges.digests[3]

	minusOne := big.NewInt(-1)
	power := func(base *big.Int, exponent uint64) *big.Int {
		return new(big.Int).Exp(base, new(big.Int).SetUint64(exponent), fr.Modulus())
	}
	lagrange := func(row uint64) *big.Int {
		root := power(number(vk.Generator), row)
		over := new(big.Int).ModInverse(sum(zeta, product(minusOne, root)), fr.Modulus())
		return product(root, number(vk.SizeInv), sum(power(zeta, vk.Size), minusOne), over)
	}

	total := product(minusOne, alpha, alpha, lagrange(0))
	for row, signal := range public {
		total = sum(total, product(number(signal), lagrange(uint64(row))))
	}
	for i, row := range vk.CommitmentConstraintIndexes {
		hashed, err := fr.Hash(proof.Bsb22Commitments[i].Marshal(), []byte("BSB22-Plonk"), 1)
		if err != nil {
			return nil, err
		}
		total = sum(total, product(number(hashed[0]), lagrange(vk.NbPublicVariables+row)))
	}
	value := func(index int) *big.Int { return number(proof.BatchedProof.ClaimedValues[index]) }
	left := sum(value(1), product(beta, value(4)), gamma)
	right := sum(value(2), product(beta, value(5)), gamma)
	permuted := product(alpha, left, right, sum(value(3), gamma), number(proof.ZShiftedOpening.ClaimedValue))
	return product(minusOne, sum(total, permuted)), nil
}
