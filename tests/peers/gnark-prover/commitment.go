package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr"
	groth16 "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend/cs"

	"proverd"
	"proverd/gnark"
)

const commitmentRuns = 5

// timeCommitment prints the number of committed values and the solver's seconds. Then it prints the seconds of
// gnark's MSM on all cores and of the daemon's call, in turn.
func timeCommitment(folder workload) {
	system := folder.system()
	key := folder.provingKey().(*groth16.ProvingKey)
	bases := key.CommitmentKeys[0].Basis

	values := make(fr.Vector, len(bases))
	encoded := make([]byte, fr.Bytes*len(bases))
	// Any challenge satisfies the circuit, so the solver can run without the MSM.
	keepValues := func(_ *big.Int, inputs, outputs []*big.Int) error {
		for i, value := range inputs[len(inputs)-len(bases):] {
			values[i].SetBigInt(value)
			value.FillBytes(encoded[fr.Bytes*i:][:fr.Bytes])
		}
		must(new(fr.Element).SetRandom()).BigInt(outputs[0])
		return nil
	}
	hint := solver.OverrideHint(solver.GetHintID(cs.Bsb22CommitmentComputePlaceholder), keepValues)
	full := folder.witness()
	fmt.Println(len(bases), seconds(func() { must(system.Solve(full, hint)) }))

	ctx := context.Background()
	client := must(proverd.Connect(ctx, proverd.Options{}))
	circuit := must(client.AddGnarkCircuit(ctx, proverd.GnarkFiles{
		Curve: "bn254",
		Key: func(out io.Writer) error {
			must(folder.verifyingKey().WriteRawTo(out))
			return key.WriteDump(out)
		},
		Constraints: func(out io.Writer) error { return gnark.WriteConstraints(out, system) },
	}))
	for range commitmentRuns {
		var theirs bn254.G1Affine
		var ours []byte
		inProcess := seconds(func() { must(theirs.MultiExp(bases, values, ecc.MultiExpConfig{})) })
		onDaemon := seconds(func() { ours = must(circuit.Commit(ctx, 0, encoded)) })
		if !bytes.Equal(ours, theirs.Marshal()) {
			check(errors.New("the daemon's commitment is not gnark's"))
		}
		fmt.Println(inProcess, onDaemon)
	}
}
