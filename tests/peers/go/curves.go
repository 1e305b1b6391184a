package main

// gnark has one set of types per curve, so each curve needs its own glue.

import (
	"encoding/json"
	"os"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/consensys/gnark/constraint"
	blscs "github.com/consensys/gnark/constraint/bls12-381"
	bncs "github.com/consensys/gnark/constraint/bn254"
)

type r1cs = constraint.R1CS[constraint.U64]

type curve struct {
	id      ecc.ID
	newR1CS func(rows int) r1cs
}

// curves is keyed by the name in snarkjs' JSON files.
var curves = map[string]curve{
	"bn128":    {ecc.BN254, func(rows int) r1cs { return bncs.NewR1CS(rows) }},
	"bls12381": {ecc.BLS12_381, func(rows int) r1cs { return blscs.NewR1CS(rows) }},
}

type keyJSON struct {
	Curve string `json:"curve"`
}

func readKey(path string) (key keyJSON, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	err = json.Unmarshal(text, &key)
	return key, err
}
