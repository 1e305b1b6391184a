package main

// gnark's Groth16, under the keys that `race-ark setup` made.
//
// gnark has a package of types for each curve. The code here is generic in four of them: Fp for a
// coordinate, Fr for a scalar, and the points G1 and G2. curves.go supplies what cannot be generic.

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/consensys/gnark-crypto/utils"
	dump "github.com/consensys/gnark-crypto/utils/unsafe"
	"github.com/consensys/gnark/backend/groth16"
)

const (
	provingKeyFile   = "peers.key"
	verifyingKeyFile = "peers_verification_key.json"
)

// The points of snarkjs's JSON. Decoding drops their third coordinate, which is 1.
type (
	g1JSON[Fp any] [2]Fp
	g2JSON[Fp any] [2][2]Fp
)

// verifyingKeyJSON is snarkjs's verification_key.json.
type verifyingKeyJSON[Fp any] struct {
	Alpha  g1JSON[Fp]   `json:"vk_alpha_1"`
	Beta   g2JSON[Fp]   `json:"vk_beta_2"`
	Gamma  g2JSON[Fp]   `json:"vk_gamma_2"`
	Delta  g2JSON[Fp]   `json:"vk_delta_2"`
	Public []g1JSON[Fp] `json:"IC"`
}

// claimJSON is a line of a file of proofs.
type claimJSON[Fp, Fr any] struct {
	Proof struct {
		A g1JSON[Fp] `json:"pi_a"`
		B g2JSON[Fp] `json:"pi_b"`
		C g1JSON[Fp] `json:"pi_c"`
	}
	Public []Fr
}

// provingKey has the fields of gnark's key on any curve, except for the domain.
type provingKey[G1, G2 any] struct {
	G1 struct {
		Alpha, Beta, Delta G1
		A, B, Z, K         []G1
	}
	G2 struct {
		Beta, Delta G2
		B           []G2
	}
	InfinityA, InfinityB     []bool
	NbInfinityA, NbInfinityB uint64
}

// rows is the size of the key's domain. The quotient has one coefficient fewer.
func (key provingKey[G1, G2]) rows() uint64 {
	return uint64(len(key.G1.Z) + 1)
}

// groth16On runs the Groth16 commands on one curve. Its fields make and use that curve's types.
type groth16On[Fp, Fr any, G1, G2 comparable] struct {
	g1              func(g1JSON[Fp]) G1
	g2              func(g2JSON[Fp]) G2
	newSystem       func(constraints int) r1cs
	newProvingKey   func(provingKey[G1, G2]) groth16.ProvingKey
	newVerifyingKey func(alpha G1, beta, gamma, delta G2, public []G1) (groth16.VerifyingKey, error)
	// verify also checks that the points are in their groups.
	verify func(key groth16.VerifyingKey, a G1, b G2, c G1, public []Fr) error
}

// withoutInfinities returns the finite points, and says which and how many were left out.
// gnark keeps A and B that way, so that its MSMs skip the wires that those matrices lack.
func withoutInfinities[Point comparable](points []Point) ([]Point, []bool, uint64) {
	var infinity Point
	isInfinity := make([]bool, len(points))
	for wire, point := range points {
		isInfinity[wire] = point == infinity
	}
	finite := slices.DeleteFunc(points, func(point Point) bool { return point == infinity })
	return slices.Clone(finite), isInfinity, uint64(len(points) - len(finite))
}

// readProvingKey reads the lists that `setup` in ark/src/groth16.rs writes, and puts them in gnark's order.
func (on groth16On[Fp, Fr, G1, G2]) readProvingKey(dir string) (groth16.ProvingKey, error) {
	var shared verifyingKeyJSON[Fp]
	if err := readJSON(filepath.Join(dir, verifyingKeyFile), &shared); err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, provingKeyFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	var key provingKey[G1, G2]
	var betaAndDelta []G1
	for _, list := range []*[]G1{&betaAndDelta, &key.G1.A, &key.G1.B, &key.G1.Z, &key.G1.K} {
		if *list, _, err = dump.ReadSlice[[]G1](file); err != nil {
			return nil, err
		}
	}
	if key.G2.B, _, err = dump.ReadSlice[[]G2](file); err != nil {
		return nil, err
	}
	key.G1.Alpha = on.g1(shared.Alpha)
	key.G1.Beta = betaAndDelta[0]
	key.G1.Delta = betaAndDelta[1]
	key.G2.Beta = on.g2(shared.Beta)
	key.G2.Delta = on.g2(shared.Delta)

	key.G1.A, key.InfinityA, key.NbInfinityA = withoutInfinities(key.G1.A)
	key.G1.B, key.InfinityB, key.NbInfinityB = withoutInfinities(key.G1.B)
	key.G2.B, _, _ = withoutInfinities(key.G2.B)

	// gnark leaves the quotient's coefficients in bit-reversed order. The missing last one stays last.
	padded := make([]G1, key.rows())
	copy(padded, key.G1.Z)
	utils.BitReverse(padded)
	key.G1.Z = padded[:len(key.G1.Z)]
	return on.newProvingKey(key), nil
}

func (on groth16On[Fp, Fr, G1, G2]) readVerifyingKey(dir string) (groth16.VerifyingKey, error) {
	var key verifyingKeyJSON[Fp]
	if err := readJSON(filepath.Join(dir, verifyingKeyFile), &key); err != nil {
		return nil, err
	}
	var public []G1
	for _, point := range key.Public {
		public = append(public, on.g1(point))
	}
	return on.newVerifyingKey(on.g1(key.Alpha), on.g2(key.Beta), on.g2(key.Gamma), on.g2(key.Delta), public)
}

// timeProving prints the seconds of each proof, and apart from them those of gnark's solver.
func (on groth16On[Fp, Fr, G1, G2]) timeProving(dir string, runs int) error {
	header, err := readHeader(dir)
	if err != nil {
		return err
	}
	// Reading makes garbage, which should not count as the prover's memory.
	usualGCPercent := debug.SetGCPercent(10)
	system := on.newSystem(int(header.Constraints))
	badSystem := readConstraints(dir, header, system)
	full, badWitness := readWitness(dir, header)
	pk, badProvingKey := on.readProvingKey(dir)
	vk, badVerifyingKey := on.readVerifyingKey(dir)
	if err := errors.Join(badSystem, badWitness, badProvingKey, badVerifyingKey); err != nil {
		return err
	}
	public, err := full.Public()
	if err != nil {
		return err
	}
	debug.FreeOSMemory()
	debug.SetGCPercent(usualGCPercent)

	took := recordPhases()
	for range runs {
		proof, err := groth16.Prove(system, pk, full)
		if err == nil {
			err = groth16.Verify(proof, vk, public)
		}
		if err != nil {
			return err
		}
	}
	// The prover's clock starts once the solver has finished.
	prover, solver, err := took.proverAndSolver(runs)
	if err != nil {
		return err
	}
	return printJSON(map[string]any{"seconds": prover, "solver_seconds": solver})
}

// timeVerifying prints the seconds of each pass, which parses and verifies every line by itself.
func (on groth16On[Fp, Fr, G1, G2]) timeVerifying(dir, proofs string, runs int) error {
	vk, badKey := on.readVerifyingKey(dir)
	lines, badLines := readLines(proofs)
	if err := errors.Join(badKey, badLines); err != nil {
		return err
	}
	verifyLine := func(index int) error {
		var claim claimJSON[Fp, Fr]
		if err := json.Unmarshal(lines[index], &claim); err != nil {
			return err
		}
		return on.verify(vk, on.g1(claim.Proof.A), on.g2(claim.Proof.B), on.g1(claim.Proof.C), claim.Public)
	}
	var passes []float64
	for range runs {
		seconds, err := onAllCores(len(lines), verifyLine)
		if err != nil {
			return err
		}
		passes = append(passes, seconds)
	}
	return printJSON(map[string]any{"seconds": passes})
}
