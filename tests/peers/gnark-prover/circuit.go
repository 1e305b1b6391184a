package main

import (
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/std/algebra/emulated/sw_bn254"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
)

type (
	scalar = sw_bn254.ScalarField
	g1     = sw_bn254.G1Affine
	g2     = sw_bn254.G2Affine
	gt     = sw_bn254.GTEl
)

// factors is the inner circuit. Its size does not change that of its verifier.
type factors struct {
	P, Q    frontend.Variable
	Product frontend.Variable `gnark:",public"`
}

func (c *factors) Define(api frontend.API) error {
	api.AssertIsEqual(api.Mul(c.P, c.Q), c.Product)
	return nil
}

// aggregate verifies Groth16 proofs on BN254 inside a circuit on BN254, with the verifier of gnark's standard library.
type aggregate struct {
	Key        recursion.VerifyingKey[g1, g2, gt]
	Proofs     []recursion.Proof[g1, g2]
	Statements []recursion.Witness[scalar] `gnark:",public"`
}

func (c *aggregate) Define(api frontend.API) error {
	verifier := must(recursion.NewVerifier[scalar, g1, g2, gt](api))
	for i, proof := range c.Proofs {
		if err := verifier.AssertProof(c.Key, proof, c.Statements[i]); err != nil {
			return err
		}
	}
	return nil
}

// aggregateOf compiles the circuit for so many inner proofs, and makes a witness for it.
func aggregateOf(count int) (constraint.ConstraintSystem, witness.Witness) {
	field := curve.ScalarField()
	inner := must(frontend.Compile(field, r1cs.NewBuilder, &factors{}))
	provingKey, verifyingKey, err := groth16.Setup(inner)
	check(err)

	circuit := aggregate{Key: recursion.PlaceholderVerifyingKey[g1, g2, gt](inner)}
	assignment := aggregate{Key: must(recursion.ValueOfVerifyingKey[g1, g2, gt](verifyingKey))}
	for i := range count {
		circuit.Proofs = append(circuit.Proofs, recursion.PlaceholderProof[g1, g2](inner))
		circuit.Statements = append(circuit.Statements, recursion.PlaceholderWitness[scalar](inner))

		full := must(frontend.NewWitness(&factors{P: 3 + i, Q: 5, Product: 5 * (3 + i)}, field))
		proof := must(groth16.Prove(inner, provingKey, full))
		assignment.Proofs = append(assignment.Proofs, must(recursion.ValueOfProof[g1, g2](proof)))
		assignment.Statements = append(assignment.Statements, must(recursion.ValueOfWitness[scalar](must(full.Public()))))
	}
	return must(frontend.Compile(field, r1cs.NewBuilder, &circuit)), must(frontend.NewWitness(&assignment, field))
}
