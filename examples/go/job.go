package main

import (
	"context"
	"fmt"
	"io"
	"log"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "proverd-example/gen/proverd/v1"
)

// proveDurably makes a job, which outlives both this process and the daemon's.
func (d *daemon) proveDurably(ctx context.Context, name, witness, requestID string) (*pb.ProveResponse, error) {
	log.Printf("request id: %s", requestID)
	stored, err := d.upload(ctx, witness, pb.UploadKind_UPLOAD_KIND_WITNESS)
	if err != nil {
		return nil, err
	}
	work := proveRequest(name)
	work.Witness = &pb.Witness{Source: &pb.Witness_WtnsUploadId{WtnsUploadId: stored.Id}}
	request := &pb.SubmitJobRequest{RequestId: requestID, Work: &pb.SubmitJobRequest_Prove{Prove: work}}
	// If only the reply was lost, the request id makes the repeat return the first job.
	job, err := retry(ctx, func() (*pb.Job, error) { return d.jobs.SubmitJob(ctx, request) })
	if err != nil {
		return nil, err
	}
	fmt.Println(job.Id)

	job, err = d.wait(ctx, job.Id)
	switch {
	case err != nil:
		return nil, err
	case job.GetProve() != nil:
		return job.GetProve(), nil
	case job.GetProblem() != nil:
		// Final: the daemon has made its own attempts, and the request id would return this job again.
		return nil, failureOfProblem(job.GetProblem())
	}
	return nil, refusal("CANCELLED", "the job was cancelled")
}

// wait returns the job once it has ended. A watch begins with the job as it is, so a new one misses nothing.
func (d *daemon) wait(ctx context.Context, id string) (*pb.Job, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var faults outage
	for {
		stream, err := d.jobs.WatchJob(ctx, &pb.WatchJobRequest{JobId: id})
		for err == nil {
			var job *pb.Job
			if job, err = stream.Recv(); err != nil {
				break
			}
			if job.EndTime != nil {
				return job, nil
			}
			if job.Phase != pb.Phase_PHASE_UNSPECIFIED {
				showPhase(job.Phase)
			}
			faults = outage{} // the daemon answers, so the next outage gets the whole allowance
		}
		if err == io.EOF {
			err = status.Error(codes.Unavailable, "the watch ended before the job")
		}
		if err := faults.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}
