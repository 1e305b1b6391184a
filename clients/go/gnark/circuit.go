package gnark

import (
	"slices"

	"github.com/consensys/gnark/constraint"
)

// A circuit is a constraint system that the daemon can prove.
type circuit struct {
	system      constraint.ConstraintSystem
	core        *constraint.System
	curve       curve
	commitments constraint.Groth16Commitments
}

func openCircuit(system constraint.ConstraintSystem) (*circuit, error) {
	if system == nil {
		return nil, refusal("BAD_REQUEST", "the constraint system is nil")
	}
	place := slices.IndexFunc(curves, func(each curve) bool { return each.id.ScalarField().Cmp(system.Field()) == 0 })
	if place < 0 {
		return nil, refusal("CURVE_MISMATCH", "the circuit is for a curve other than bn254, bls12-381 and bls12-377")
	}
	core := curves[place].core(system)
	if core.Type != constraint.SystemR1CS {
		return nil, refusal("PROTOCOL_MISMATCH", "the circuit was compiled for PLONK; Groth16 needs r1cs.NewBuilder")
	}
	commitments, _ := system.GetCommitments().(constraint.Groth16Commitments)
	return &circuit{system: system, core: core, curve: curves[place], commitments: commitments}, nil
}

func (c *circuit) wires() int {
	internal, secret, public := c.system.GetNbVariables()
	return internal + secret + public
}

// keepsStateWhileSolving reports whether two solvers would spoil each other's work. gnark keeps the entries of a lookup
// table in the constraint system itself.
func (c *circuit) keepsStateWhileSolving() bool {
	return slices.ContainsFunc(c.core.Blueprints, func(blueprint constraint.Blueprint) bool {
		return isOfType[constraint.BlueprintStateful[constraint.U64]](blueprint)
	})
}
