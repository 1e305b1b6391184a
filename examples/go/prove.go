package main

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"

	pb "proverd-example/gen/proverd/v1"
)

func circuitNamed(name string) *pb.CircuitRef {
	return &pb.CircuitRef{Reference: &pb.CircuitRef_Name{Name: name}}
}

func proveRequest(name string) *pb.ProveRequest {
	return &pb.ProveRequest{Circuit: circuitNamed(name), Encoding: pb.ProofEncoding_PROOF_ENCODING_SNARKJS}
}

func showPhase(phase pb.Phase) {
	log.Printf("phase: %s", strings.ToLower(strings.TrimPrefix(phase.String(), "PHASE_")))
}

// prove takes one call. The witness never reaches the daemon's disk, and a disconnect cancels the work.
func (d *daemon) prove(ctx context.Context, name, path string) (*pb.ProveResponse, error) {
	witness, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parts := []*pb.StreamProveRequest{{Part: &pb.StreamProveRequest_Request{Request: proveRequest(name)}}}
	for chunk := range slices.Chunk(witness, chunkBytes) {
		parts = append(parts, &pb.StreamProveRequest{Part: &pb.StreamProveRequest_WtnsChunk{WtnsChunk: chunk}})
	}
	return retry(ctx, func() (*pb.ProveResponse, error) { return d.streamProve(ctx, parts) })
}

func (d *daemon) streamProve(ctx context.Context, parts []*pb.StreamProveRequest) (*pb.ProveResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := d.prover.StreamProve(ctx)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		// A failed Send says only that the call is over. Recv says why.
		if stream.Send(part) != nil {
			break
		}
	}
	stream.CloseSend()
	for {
		event, err := stream.Recv()
		if err != nil || event.GetResult() != nil {
			return event.GetResult(), err
		}
		showPhase(event.GetPhase())
	}
}

func save(response *pb.ProveResponse, proof, public string) error {
	files := response.GetProof().GetSnarkjs()
	if err := os.WriteFile(proof, []byte(files.GetProofJson()), 0o666); err != nil {
		return err
	}
	return os.WriteFile(public, []byte(files.GetPublicJson()), 0o666)
}
