package gnark

import (
	"hash"

	"github.com/consensys/gnark-crypto/ecc"
	frBLS377 "github.com/consensys/gnark-crypto/ecc/bls12-377/fr"
	hashBLS377 "github.com/consensys/gnark-crypto/ecc/bls12-377/fr/hash_to_field"
	frBLS381 "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	hashBLS381 "github.com/consensys/gnark-crypto/ecc/bls12-381/fr/hash_to_field"
	frBN254 "github.com/consensys/gnark-crypto/ecc/bn254/fr"
	hashBN254 "github.com/consensys/gnark-crypto/ecc/bn254/fr/hash_to_field"
	"github.com/consensys/gnark/constraint"
	csBLS377 "github.com/consensys/gnark/constraint/bls12-377"
	csBLS381 "github.com/consensys/gnark/constraint/bls12-381"
	csBN254 "github.com/consensys/gnark/constraint/bn254"
)

// scalarBytes is the length of a scalar, on each of the curves.
const scalarBytes = 32

// A curve is all that depends on one of gnark's packages for a curve.
type curve struct {
	id ecc.ID
	// name is the daemon's.
	name           string
	newHashToField func(tag []byte) hash.Hash
	// shallowCopy returns a copy of a constraint system that shares its lists, and the part of it that all curves have.
	shallowCopy func(system any) (constraint.ConstraintSystem, *constraint.System)
	// isOwnVector reports whether the values of a witness are over this curve's field.
	isOwnVector func(vector any) bool
	// appendWires appends the values of a solution, in little-endian.
	appendWires func(out []byte, solution any) []byte
}

var curves = []curve{
	{
		id:             ecc.BN254,
		name:           "bn254",
		newHashToField: hashBN254.New,
		shallowCopy: func(system any) (constraint.ConstraintSystem, *constraint.System) {
			copied := *system.(*csBN254.R1CS)
			return &copied, &copied.System
		},
		isOwnVector: isOfType[frBN254.Vector],
		appendWires: func(out []byte, solution any) []byte {
			return appendScalars(out, solution.(*csBN254.R1CSSolution).W, frBN254.LittleEndian.PutElement)
		},
	},
	{
		id:             ecc.BLS12_381,
		name:           "bls12-381",
		newHashToField: hashBLS381.New,
		shallowCopy: func(system any) (constraint.ConstraintSystem, *constraint.System) {
			copied := *system.(*csBLS381.R1CS)
			return &copied, &copied.System
		},
		isOwnVector: isOfType[frBLS381.Vector],
		appendWires: func(out []byte, solution any) []byte {
			return appendScalars(out, solution.(*csBLS381.R1CSSolution).W, frBLS381.LittleEndian.PutElement)
		},
	},
	{
		id:             ecc.BLS12_377,
		name:           "bls12-377",
		newHashToField: hashBLS377.New,
		shallowCopy: func(system any) (constraint.ConstraintSystem, *constraint.System) {
			copied := *system.(*csBLS377.R1CS)
			return &copied, &copied.System
		},
		isOwnVector: isOfType[frBLS377.Vector],
		appendWires: func(out []byte, solution any) []byte {
			return appendScalars(out, solution.(*csBLS377.R1CSSolution).W, frBLS377.LittleEndian.PutElement)
		},
	},
}

func isOfType[T any](value any) bool {
	_, is := value.(T)
	return is
}

func appendScalars[Scalar any](out []byte, values []Scalar, put func(*[scalarBytes]byte, Scalar)) []byte {
	var word [scalarBytes]byte
	for _, value := range values {
		put(&word, value)
		out = append(out, word[:]...)
	}
	return out
}
