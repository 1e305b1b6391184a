package gnark_test

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/groth16/bn254/mpcsetup"
	cs "github.com/consensys/gnark/constraint/bn254"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/scs"

	"proverd"
	"proverd/gnark"
	api "proverd/proverdv1"
)

func TestAKeyFileOfEveryFormProves(t *testing.T) {
	for _, curve := range curves {
		s := setUp(curve, &cubic{commitments: 2})
		dump := func(out io.Writer) (int64, error) { return 0, s.pk.WriteDump(out) }
		for _, write := range []func(io.Writer) (int64, error){s.pk.WriteTo, s.pk.WriteRawTo, dump} {
			file := must(os.Create(filepath.Join(t.TempDir(), "pk")))
			must(write(file))
			must(0, file.Close())
			prover := must(gnark.NewProverFromFile(t.Context(), s.system, file.Name(), s.vk))
			s.proves(t, prover, cubicOf(3))
			prover.Close()
		}
		missing := filepath.Join(t.TempDir(), "missing")
		refusedFor(t, "BAD_REQUEST", missing)(gnark.NewProverFromFile(t.Context(), s.system, missing, s.vk))
	}
}

func TestTheKeyOfACeremonyProves(t *testing.T) {
	system := compile(ecc.BN254, &cubic{commitments: 1})
	// A ceremony's powers may be more than the circuit needs.
	for _, factor := range []uint64{1, 2} {
		first := mpcsetup.NewPhase1(factor * ecc.NextPowerOfTwo(uint64(system.GetNbConstraints())))
		first.Contribute()
		commons := first.Seal([]byte("a beacon"))
		var second mpcsetup.Phase2
		evaluations := second.Initialize(system.(*cs.R1CS), &commons)
		second.Contribute()
		pk, vk := second.Seal(&commons, &evaluations, []byte("another beacon"))
		s := setup{ecc.BN254, system, pk, vk}
		s.proves(t, s.prover(t), cubicOf(3))
	}
}

func TestKeysThatDoNotSuitTheCircuitAreNamed(t *testing.T) {
	ctx := t.Context()
	s := setUp(ecc.BN254, &cubic{commitments: 1})
	sameCircuit := setUp(ecc.BN254, &cubic{commitments: 1})
	otherCircuit := setUp(ecc.BN254, &cubic{commitments: 2})
	otherCurve := setUp(ecc.BLS12_377, &cubic{commitments: 1})
	forPlonk := must(frontend.Compile(ecc.BN254.ScalarField(), scs.NewBuilder, &cubic{}))

	refusedFor(t, "KEY_INVALID", "same setup")(gnark.NewProver(ctx, s.system, s.pk, sameCircuit.vk))
	refusedFor(t, "R1CS_MISMATCH", "another circuit")(gnark.NewProver(ctx, s.system, otherCircuit.pk, otherCircuit.vk))
	refusedFor(t, "CURVE_MISMATCH", "bls12_377")(gnark.NewProver(ctx, s.system, otherCurve.pk, otherCurve.vk))
	refusedFor(t, "CURVE_MISMATCH", "bls12_377")(gnark.NewProver(ctx, s.system, otherCurve.pk, s.vk))
	refusedFor(t, "CURVE_MISMATCH", "other than")(gnark.NewProver(ctx, compile(ecc.BW6_761, &cubic{}), s.pk, s.vk))
	refusedFor(t, "PROTOCOL_MISMATCH", "PLONK")(gnark.NewProver(ctx, forPlonk, s.pk, s.vk))

	refusedFor(t, "BAD_REQUEST", "not been read")(gnark.NewProver(ctx, groth16.NewCS(ecc.BN254), s.pk, s.vk))
}

func TestANameThatIsTakenOrRemoved(t *testing.T) {
	ctx := t.Context()
	client := must(proverd.Connect(ctx, proverd.Options{}))
	defer client.Close()
	s := setUp(ecc.BN254, &cubic{commitments: 1})
	other := setUp(ecc.BN254, &cubic{commitments: 1})
	prover := s.prover(t, gnark.WithName("taken"))
	refusedFor(t, "CIRCUIT_EXISTS", "remove taken")(gnark.NewProver(ctx, s.system, other.pk, other.vk, gnark.WithName("taken")))

	must(api.NewCircuitsClient(client.Conn()).DeleteCircuit(ctx, &api.DeleteCircuitRequest{Name: "taken"}))
	refusedFor(t, "NOT_FOUND", "new prover")(prover.Prove(ctx, s.witness(cubicOf(3))))
	s.proves(t, s.prover(t, gnark.WithName("taken")), cubicOf(3))
}

// A key does not show the circuit's constants, so such a change is found by the first proof.
func TestAKeyWithAnotherConstantIsNamedByItsFirstProof(t *testing.T) {
	s := setUp(ecc.BN254, &cubic{offset: 1})
	s.system = compile(ecc.BN254, &cubic{offset: 2})
	refusedFor(t, "KEY_INVALID", "another circuit")(s.prover(t).Prove(t.Context(), s.witness(&cubic{X: 3, Y: 32})))
}

// TestKeptKey proves with the key in TEST_OUTPUT, which its first run leaves there.
func TestKeptKey(t *testing.T) {
	folder, isGiven := os.LookupEnv("TEST_OUTPUT")
	if !isGiven {
		folder = t.TempDir()
	}
	s := setUp(ecc.BN254, &lookup{})
	for name, key := range map[string]interface {
		io.WriterTo
		io.ReaderFrom
	}{"pk": s.pk, "vk": s.vk} {
		file := must(os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE, 0o644))
		if must(file.Stat()).Size() == 0 {
			must(key.WriteTo(file))
		} else {
			reflect.ValueOf(key).Elem().SetZero()
			must(key.ReadFrom(file))
		}
		must(0, file.Close())
	}
	s.proves(t, s.prover(t), &lookup{Step: 3, Index: 7, Entry: 21})
}
