package gnark

import (
	"context"
	"errors"

	"github.com/consensys/gnark/backend"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"

	"proverd"
)

// A Job is a proof that the daemon has stored.
type Job struct {
	// ID is what [Prover.Job] finds the job by.
	ID     string
	prover *Prover
	// check refuses a proof of another statement. It is nil if the daemon has seen to that.
	check func(groth16.Proof) error
}

// Job returns a job of this circuit that was submitted before.
func (p *Prover) Job(id string) *Job { return &Job{ID: id, prover: p} }

// Submit solves a witness, and stores its proof as a job, which outlasts restarts of the daemon and of this program.
func (p *Prover) Submit(
	ctx context.Context, fullWitness witness.Witness, jobOptions proverd.JobOptions, options ...backend.ProverOption,
) (*Job, error) {
	request, err := p.request(ctx, fullWitness, options)
	if err != nil {
		return nil, err
	}
	job, err := p.remote.Submit(ctx, request, jobOptions)
	if err == nil {
		return p.Job(job.ID), nil
	}
	// Each solution has new masks in its commitments, so the daemon cannot tell that this is a repeat.
	conflict, isDaemons := errors.AsType[*proverd.Error](err)
	if isDaemons && conflict.Reason == "REQUEST_ID_CONFLICT" && len(p.commitments) > 0 {
		return p.earlierJob(ctx, jobOptions.RequestID, fullWitness, request.Hash, conflict)
	}
	return nil, err
}

// earlierJob returns the job that has a request id. Its Wait gives the conflict, unless it proves the same statement.
func (p *Prover) earlierJob(
	ctx context.Context, requestID string, fullWitness witness.Witness, hashName string, conflict error,
) (*Job, error) {
	public, err := fullWitness.Public()
	if err != nil {
		return nil, err
	}
	job, err := p.client.FindJob(ctx, requestID)
	if err != nil {
		return nil, err
	}
	check := func(proof groth16.Proof) error {
		withHash := backend.WithVerifierHashToFieldFunction(p.hashes()[hashName])
		if groth16.Verify(proof, p.verifyingKey, public, withHash) != nil {
			return conflict
		}
		return nil
	}
	return &Job{ID: job.ID, prover: p, check: check}, nil
}

// Wait returns the proof, or the job's failure. If ctx ends, the job goes on.
func (j *Job) Wait(ctx context.Context) (groth16.Proof, error) {
	made, err := j.prover.remote.Wait(ctx, j.prover.client.Job(j.ID))
	if err != nil {
		return nil, err
	}
	proof, err := j.prover.readProof(made)
	if err == nil && j.check != nil {
		err = j.check(proof)
	}
	if err != nil {
		return nil, err
	}
	return proof, nil
}

// Cancel ends the job, unless it has ended.
func (j *Job) Cancel(ctx context.Context) error {
	return j.prover.client.Job(j.ID).Cancel(ctx)
}
