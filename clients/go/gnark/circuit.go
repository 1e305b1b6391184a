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
	if system == nil || system.GetNbPublicVariables() == 0 {
		return nil, refusal("BAD_REQUEST", "the constraint system is nil, or has not been read")
	}
	place := slices.IndexFunc(curves, func(each curve) bool { return each.id.ScalarField().Cmp(system.Field()) == 0 })
	if place < 0 {
		return nil, refusal("CURVE_MISMATCH", "the circuit is for a curve other than bn254, bls12-381 and bls12-377")
	}
	_, core := curves[place].shallowCopy(system)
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

// forOneSolver returns the system with lookup tables of its own. gnark keeps a table's entries in the constraint system,
// so two solvers would spoil each other's work. hasSharedState says that a gadget of another kind, such as GKR, does so too.
func (c *circuit) forOneSolver() (system constraint.ConstraintSystem, hasSharedState bool) {
	system, core := c.curve.shallowCopy(c.system)
	core.Blueprints = slices.Clone(core.Blueprints)
	for place, blueprint := range core.Blueprints {
		switch stateful := blueprint.(type) {
		case *constraint.BlueprintLookupHint[constraint.U64]:
			core.Blueprints[place] = &constraint.BlueprintLookupHint[constraint.U64]{EntriesCalldata: stateful.EntriesCalldata}
		case constraint.BlueprintStateful[constraint.U64]:
			hasSharedState = true
		}
	}
	return system, hasSharedState
}
