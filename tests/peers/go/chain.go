package main

// circom/chain.circom, gate for gate, and two more gates that bind the outputs.

import (
	"math/big"

	"github.com/consensys/gnark/frontend"
)

// period is the number of round constants.
const period = 64

// chain lists its public signals in circom's order: outputs first.
type chain struct {
	End    [2]frontend.Variable `gnark:",public"`
	Start  [2]frontend.Variable `gnark:",public"`
	Key    frontend.Variable
	rounds int
}

func roundConstant(round int, field *big.Int) *big.Int {
	return new(big.Int).ModInverse(big.NewInt(int64(round%period+2)), field)
}

func (c *chain) Define(api frontend.API) error {
	older, newer := c.Start[0], c.Start[1]
	for round := range c.rounds {
		x := api.Add(newer, c.Key, roundConstant(round, api.Compiler().Field()))
		square := api.Mul(x, x)
		older, newer = newer, api.Add(older, api.Mul(square, square, x))
	}
	api.AssertIsEqual(older, c.End[0])
	api.AssertIsEqual(newer, c.End[1])
	return nil
}

// assignChain works out the outputs, which gnark takes as inputs.
func assignChain(rounds int, field *big.Int, start [2]*big.Int, key *big.Int) *chain {
	older, newer := start[0], start[1]
	for round := range rounds {
		x := roundConstant(round, field)
		x.Add(x, newer).Add(x, key).Exp(x, big.NewInt(5), field).Add(x, older).Mod(x, field)
		older, newer = newer, x
	}
	return &chain{
		End:   [2]frontend.Variable{older, newer},
		Start: [2]frontend.Variable{start[0], start[1]},
		Key:   key,
	}
}
