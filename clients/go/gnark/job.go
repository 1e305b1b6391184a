package gnark

import (
	"context"
	"crypto/sha256"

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
}

// Job returns a job of this circuit that was submitted before.
func (p *Prover) Job(id string) *Job { return &Job{ID: id, prover: p} }

// Submit solves a witness, and stores its proof as a job, which outlasts restarts of the daemon and of this program.
// A request id that is repeated with the same public values returns the first job.
func (p *Prover) Submit(
	ctx context.Context, fullWitness witness.Witness, jobOptions proverd.JobOptions, options ...backend.ProverOption,
) (*Job, error) {
	request, err := p.request(ctx, fullWitness, options)
	if err != nil {
		return nil, err
	}
	public, err := fullWitness.Public()
	if err != nil {
		return nil, err
	}
	statement := sha256.New()
	if _, err := public.WriteTo(statement); err != nil {
		return nil, err
	}
	job, err := p.remote.Submit(ctx, request, statement.Sum(nil), jobOptions)
	if err != nil {
		return nil, err
	}
	return p.Job(job.ID), nil
}

// Wait returns the proof, or the job's failure. If ctx ends, the job goes on.
func (j *Job) Wait(ctx context.Context) (groth16.Proof, error) {
	made, err := j.prover.remote.Wait(ctx, j.prover.client.Job(j.ID))
	if err != nil {
		return nil, err
	}
	return j.prover.readProof(made)
}

// Cancel ends the job, unless it has ended.
func (j *Job) Cancel(ctx context.Context) error {
	return j.prover.client.Job(j.ID).Cancel(ctx)
}
