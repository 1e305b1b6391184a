package proverd

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	api "proverd/proverdv1"
)

// JobOptions say how a job is queued.
type JobOptions struct {
	// RequestID is an id of your own, such as an order's number. Submitting the same work with it again returns
	// the first job.
	RequestID string
	// Priority is from -1000 to 1000. A higher one starts first.
	Priority int32
	// Deadline, unless it is zero, is the time within which the job must end, or fail.
	Deadline time.Duration
}

// A Job is a proof that the daemon has stored.
type Job struct {
	// ID is what [Client.Job] finds the job by.
	ID     string
	client *Client
}

// Job returns a job that was submitted before.
func (c *Client) Job(id string) *Job { return &Job{ID: id, client: c} }

// Submit stores a proof as a job, which outlasts restarts of the daemon and of this program.
func (c *Client) Submit(ctx context.Context, circuit string, witness Witness, options JobOptions) (*Job, error) {
	return c.submitWitness(ctx, jobRequest(proveRequest(circuit), options), witness)
}

func (c *Client) submitWitness(ctx context.Context, request *api.SubmitJobRequest, witness Witness) (*Job, error) {
	opened, err := witness.open()
	if err != nil {
		return nil, err
	}
	if opened.size <= maxInlineBytes {
		content, err := opened.readAll(ctx)
		if err != nil {
			return nil, err
		}
		return c.submit(ctx, request, opened.inline(content))
	}
	uploadID, err := c.uploadWitness(ctx, opened.source)
	if err != nil {
		return nil, err
	}
	// A refusal or a repeated request id leaves the upload unused. The daemon keeps one that a job has taken.
	defer c.circuits.DeleteUpload(ctx, &api.DeleteUploadRequest{UploadId: uploadID})
	return c.submit(ctx, request, opened.uploaded(uploadID))
}

func (witness openWitness) inline(content []byte) *api.Witness {
	if witness.isInputs {
		return &api.Witness{Source: &api.Witness_InputJson{InputJson: string(content)}}
	}
	return &api.Witness{Source: &api.Witness_Wtns{Wtns: content}}
}

func (witness openWitness) uploaded(uploadID string) *api.Witness {
	if witness.isInputs {
		return &api.Witness{Source: &api.Witness_InputJsonUploadId{InputJsonUploadId: uploadID}}
	}
	return &api.Witness{Source: &api.Witness_WtnsUploadId{WtnsUploadId: uploadID}}
}

// jobRequest returns a request that lacks its witness.
func jobRequest(prove *api.ProveRequest, options JobOptions) *api.SubmitJobRequest {
	request := &api.SubmitJobRequest{
		// The id is made once, since a try that failed may still have made the job.
		RequestId: cmp.Or(options.RequestID, rand.Text()),
		Priority:  options.Priority,
		Work:      &api.SubmitJobRequest_Prove{Prove: prove},
	}
	if options.Deadline != 0 {
		request.Deadline = timestamppb.New(time.Now().Add(options.Deadline))
	}
	return request
}

func (c *Client) submit(ctx context.Context, request *api.SubmitJobRequest, witness *api.Witness) (*Job, error) {
	request.GetProve().Witness = witness
	job, err := call(ctx, c, c.jobs.SubmitJob, request)
	if err != nil {
		return nil, err
	}
	return c.Job(job.GetId()), nil
}

// Wait returns the proof, or the job's failure. If ctx ends, the job goes on.
func (j *Job) Wait(ctx context.Context) (*Proof, error) {
	response, err := j.wait(ctx)
	if err != nil {
		return nil, err
	}
	return proofOf(response)
}

func (j *Job) wait(ctx context.Context) (*api.ProveResponse, error) {
	for {
		job, err := retry(ctx, j.client, j.watch)
		if err != nil {
			return nil, err
		}
		if job.GetEndTime() != nil {
			return resultOf(job)
		}
		if err := j.client.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// watch follows the job within one call, and returns it as it was last heard of.
func (j *Job) watch(ctx context.Context) (*api.Job, error) {
	stream, err := j.client.jobs.WatchJob(ctx, &api.WatchJobRequest{JobId: j.ID})
	if err != nil {
		return nil, err
	}
	last, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	for last.GetEndTime() == nil {
		job, err := stream.Recv()
		// A call that was answered uses up no try, so that a long wait outlasts any number of restarts.
		if err != nil {
			break
		}
		last = job
	}
	return last, nil
}

func resultOf(job *api.Job) (*api.ProveResponse, error) {
	if problem := job.GetProblem(); problem != nil {
		return nil, fromProblem(problem)
	}
	if job.GetState() == api.JobState_JOB_STATE_CANCELLED {
		return nil, &Error{Code: codes.Canceled, Reason: "CANCELLED", Message: "the job was cancelled"}
	}
	return job.GetProve(), nil
}

// Cancel ends the job, unless it has ended.
func (j *Job) Cancel(ctx context.Context) error {
	_, err := call(ctx, j.client, j.client.jobs.CancelJob, &api.CancelJobRequest{JobId: j.ID})
	return err
}
