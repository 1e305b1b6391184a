package gnark_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr/hash_to_field"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr/mimc"
	"github.com/consensys/gnark/backend"
	groth16BN254 "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/backend/solidity"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"golang.org/x/crypto/sha3"

	"proverd"
	"proverd/gnark"
)

func TestGnarkAcceptsProofsOnEveryCurveWithEveryHash(t *testing.T) {
	for _, curve := range curves {
		for commitments := range 3 {
			s := setUp(curve, &cubic{commitments: commitments})
			prover := s.prover(t)
			s.proves(t, prover, cubicOf(3))
			for _, newHash := range []func() hash.Hash{sha256.New, sha3.NewLegacyKeccak256} {
				proof := must(prover.Prove(t.Context(), s.witness(cubicOf(4)), backend.WithProverHashToFieldFunction(newHash())))
				s.verify(t, proof, cubicOf(4), backend.WithVerifierHashToFieldFunction(newHash()))
			}
		}
	}
}

func TestOneRowAndAWitnessOfZeros(t *testing.T) {
	s := setUp(ecc.BN254, &equal{})
	s.proves(t, s.prover(t), &equal{X: 5, Y: 5})
	s = setUp(ecc.BN254, &cubic{commitments: 1})
	s.proves(t, s.prover(t), cubicOf(0))
}

func TestTwoProofsOfOneWitnessShareNoPoint(t *testing.T) {
	s := setUp(ecc.BN254, &cubic{commitments: 2})
	prover := s.prover(t)
	first := must(prover.Prove(t.Context(), s.witness(cubicOf(3)))).(*groth16BN254.Proof)
	second := must(prover.Prove(t.Context(), s.witness(cubicOf(3)))).(*groth16BN254.Proof)
	if first.Ar == second.Ar || first.Bs == second.Bs || first.Krs == second.Krs || first.CommitmentPok == second.CommitmentPok ||
		first.Commitments[0] == second.Commitments[0] || first.Commitments[1] == second.Commitments[1] {
		t.Error("a point is repeated")
	}
}

func TestOptionsAreHonouredOrRefused(t *testing.T) {
	s := setUp(ecc.BN254, &cubic{commitments: 1})
	prover := s.prover(t)
	withHash := backend.WithProverHashToFieldFunction
	s.proves(t, prover, cubicOf(3), withHash(hash_to_field.New([]byte(constraint.CommitmentDst))))
	for _, other := range []hash.Hash{sha512.New(), sha3.New256(), mimc.NewMiMC(), hash_to_field.New([]byte("another tag"))} {
		refusedFor(t, "UNSUPPORTED", "hash")(prover.Prove(t.Context(), s.witness(cubicOf(3)), withHash(other)))
	}
	if _, err := prover.Prove(t.Context(), s.witness(cubicOf(3)), backend.WithIcicleAcceleration()); err == nil {
		t.Error("the option for a GPU was ignored")
	}

	// With no commitment, gnark does not use the hash either.
	s = setUp(ecc.BN254, &even{})
	s.proves(t, s.prover(t), &even{Y: 8}, withHash(sha512.New()), backend.WithSolverOptions(solver.WithHints(half)))
}

func TestAWrongWitnessIsAnError(t *testing.T) {
	s := setUp(ecc.BN254, &cubic{commitments: 1})
	prover := s.prover(t)
	if _, err := prover.Prove(t.Context(), s.witness(&cubic{X: 3, Y: 31})); err == nil || !strings.Contains(err.Error(), "not satisfied") {
		t.Error("a false witness gave", err)
	}
	if _, err := prover.Prove(t.Context(), must(s.witness(cubicOf(3)).Public())); err == nil {
		t.Error("a public witness gave a proof")
	}
	refusedFor(t, "CURVE_MISMATCH", "witness")(prover.Prove(t.Context(), setup{curve: ecc.BLS12_381}.witness(cubicOf(3))))
	refusedFor(t, "BAD_REQUEST", "witness")(prover.Prove(t.Context(), nil))
}

func TestTheContextEndsACallWhoseSolverIsStuck(t *testing.T) {
	s := setUp(ecc.BN254, &even{})
	prover := s.prover(t)
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	stuck := func(*big.Int, []*big.Int, []*big.Int) error {
		cancel()
		<-release
		return errors.New("released")
	}
	option := backend.WithSolverOptions(solver.OverrideHint(solver.GetHintID(half), stuck))
	for range 2 {
		if _, err := prover.Prove(ctx, s.witness(&even{Y: 8}), option); !errors.Is(err, context.Canceled) {
			t.Error("a cancelled call gave", err)
		}
	}
	if _, err := gnark.NewProver(ctx, s.system, s.pk, s.vk); !errors.Is(err, context.Canceled) {
		t.Error("a cancelled NewProver gave", err)
	}
}

func TestNothingFallsBackToGnark(t *testing.T) {
	client := must(proverd.Connect(t.Context(), proverd.Options{}))
	var provers []*gnark.Prover
	var s setup
	for commitments := range 2 {
		s = setUp(ecc.BN254, &cubic{commitments: commitments})
		provers = append(provers, s.prover(t, gnark.WithClient(client)))
	}
	client.Close()
	for _, prover := range provers {
		_, err := prover.Prove(t.Context(), s.witness(cubicOf(3)))
		if _, isClients := errors.AsType[*proverd.Error](err); !isClients {
			t.Error("a closed connection gave", err)
		}
	}
}

func TestGoroutinesAndProversShareALookupTable(t *testing.T) {
	s := setUp(ecc.BN254, &lookup{})
	provers := []*gnark.Prover{s.prover(t), s.prover(t)}
	var group sync.WaitGroup
	for step := range 16 {
		group.Go(func() { s.proves(t, provers[step%2], &lookup{Step: step, Index: 7, Entry: 7 * step}) })
	}
	group.Wait()
}

func TestAJobCanBeRepeatedButNotChanged(t *testing.T) {
	for commitments := range 2 {
		s := setUp(ecc.BN254, &cubic{commitments: commitments})
		prover := s.prover(t)
		options := proverd.JobOptions{RequestID: t.Name() + strings.Repeat("+", commitments)}
		forSolidity := solidity.WithProverTargetSolidityVerifier(backend.GROTH16)
		first := must(prover.Submit(t.Context(), s.witness(cubicOf(3)), options, forSolidity))
		again := must(prover.Submit(t.Context(), s.witness(cubicOf(3)), options, forSolidity))
		if again.ID != first.ID {
			t.Error("a repeat made another job")
		}
		for _, job := range []*gnark.Job{first, again, s.prover(t).Job(first.ID)} {
			s.verify(t, must(job.Wait(t.Context())), cubicOf(3), solidity.WithVerifierTargetSolidityVerifier(backend.GROTH16))
		}

		stranger := setUp(ecc.BN254, &cubic{commitments: commitments}).prover(t)
		conflicts := refusedFor(t, "REQUEST_ID_CONFLICT", "")
		conflicts(prover.Submit(t.Context(), s.witness(cubicOf(4)), options, forSolidity))
		conflicts(stranger.Submit(t.Context(), s.witness(cubicOf(3)), options, forSolidity))
		if commitments > 0 {
			conflicts(prover.Submit(t.Context(), s.witness(cubicOf(3)), options))
		}
		refusedFor(t, "WRONG_STATE", "another key")(stranger.Job(first.ID).Wait(t.Context()))
	}
}

// TestPinnedDevice proves on the kind of device that TEST_DEVICE names, or on the CPU.
func TestPinnedDevice(t *testing.T) {
	s := setUp(ecc.BN254, &cubic{commitments: 2})
	kind, isGiven := os.LookupEnv("TEST_DEVICE")
	if !isGiven {
		kind = "cpu"
	}
	s.proves(t, s.prover(t, gnark.WithDevice(kind)), cubicOf(3))
	refusedFor(t, "BAD_REQUEST", "abacus")(gnark.NewProver(t.Context(), s.system, s.pk, s.vk, gnark.WithDevice("abacus")))
}

// TestExportForSolidity leaves gnark's contract and a proof of Y = 30 in TEST_OUTPUT, for an EVM to run.
func TestExportForSolidity(t *testing.T) {
	folder, isGiven := os.LookupEnv("TEST_OUTPUT")
	if !isGiven {
		folder = t.TempDir()
	}
	s := setUp(ecc.BN254, &cubic{commitments: 1})
	proof := must(s.prover(t).Prove(t.Context(), s.witness(cubicOf(3)), solidity.WithProverTargetSolidityVerifier(backend.GROTH16)))
	s.verify(t, proof, cubicOf(3), solidity.WithVerifierTargetSolidityVerifier(backend.GROTH16))

	var contract bytes.Buffer
	must(0, s.vk.ExportSolidity(&contract))
	points := proof.(*groth16BN254.Proof)
	words := slices.Concat(points.Ar.Marshal(), points.Bs.Marshal(), points.Krs.Marshal(),
		points.Commitments[0].Marshal(), points.CommitmentPok.Marshal())
	must(0, os.WriteFile(filepath.Join(folder, "verifier.sol"), contract.Bytes(), 0o644))
	must(0, os.WriteFile(filepath.Join(folder, "proof.bin"), words, 0o644))
}
