package gnark

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend/cs"

	"proverd"
)

// sharedStateTurn admits one solver at a time, of those that keep state in their constraint system. Several provers may
// have one system, so it is the package's.
var sharedStateTurn = make(chan struct{}, 1)

// solve returns the value of every wire. gnark's solver cannot be stopped, so if ctx ends it is left to finish alone.
func (p *Prover) solve(ctx context.Context, fullWitness witness.Witness, config proofConfig) (proverd.Wtns, error) {
	if fullWitness == nil {
		return nil, refusal("BAD_REQUEST", "the witness is nil")
	}
	if !p.curve.isOwnVector(fullWitness.Vector()) {
		return nil, refusal("CURVE_MISMATCH", "the witness is not over the field of the circuit's curve, %s", p.curve.id)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	type outcome struct {
		wtns proverd.Wtns
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		// The caller could not recover a hint's panic on this goroutine.
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("gnark's solver panicked: %v", cause)}
			}
		}()
		wtns, err := p.runSolver(ctx, fullWitness, config)
		done <- outcome{wtns, err}
	}()
	select {
	case solved := <-done:
		return solved.wtns, solved.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Prover) runSolver(ctx context.Context, fullWitness witness.Witness, config proofConfig) (proverd.Wtns, error) {
	system, hasSharedState := p.forOneSolver()
	if hasSharedState {
		select {
		case sharedStateTurn <- struct{}{}:
			defer func() { <-sharedStateTurn }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	// The solver may word a hint's failure as a broken constraint, so the cause is kept apart.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	commit := func(_ *big.Int, inputs, outputs []*big.Int) error {
		err := p.hashCommitment(ctx, config.hashName, inputs, outputs[0])
		if err != nil {
			fail(err)
		}
		return err
	}
	override := solver.OverrideHint(solver.GetHintID(cs.Bsb22CommitmentComputePlaceholder), commit)
	solution, err := system.Solve(fullWitness, append(slices.Clone(config.solverOptions), override)...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.wtns(solution), nil
}

// hashCommitment has the daemon compute a commitment, and sets out to its hash. The inputs are the commitment's index,
// the public values that are hashed with it, and the private values that it commits to.
func (p *Prover) hashCommitment(ctx context.Context, hashName string, inputs []*big.Int, out *big.Int) error {
	index := int(inputs[0].Int64())
	publicCount := len(p.commitments[index].PublicAndCommitmentCommitted)
	public := inputs[1:][:publicCount]
	private := inputs[1:][publicCount:]

	values := make([]byte, scalarBytes*len(private))
	for place, value := range private {
		value.FillBytes(values[scalarBytes*place:][:scalarBytes])
	}
	point, err := p.remote.Commit(ctx, index, values)
	if err != nil {
		return err
	}
	message := constraint.SerializeCommitment(point, public, scalarBytes)
	out.SetBytes(digest(p.hashes()[hashName], message))
	out.Mod(out, p.system.Field())
	return nil
}
