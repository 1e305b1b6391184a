package proverd

import (
	"context"
	"errors"
	"io"

	api "proverd/proverdv1"
)

func circuitRef(name string) *api.CircuitRef {
	return &api.CircuitRef{Reference: &api.CircuitRef_Name{Name: name}}
}

// proveRequest returns a request that lacks its witness.
func proveRequest(circuit string) *api.ProveRequest {
	return &api.ProveRequest{Circuit: circuitRef(circuit), Encoding: api.ProofEncoding_PROOF_ENCODING_SNARKJS}
}

// Prove makes a proof, and waits for it. The daemon keeps the witness in memory alone, and the end of ctx cancels
// its work.
func (c *Client) Prove(ctx context.Context, circuit string, witness Witness) (*Proof, error) {
	response, err := c.prove(ctx, proveRequest(circuit), witness)
	if err != nil {
		return nil, err
	}
	return proofOf(response)
}

func (c *Client) prove(ctx context.Context, request *api.ProveRequest, witness Witness) (*api.ProveResponse, error) {
	opened, err := witness.open()
	if err != nil {
		return nil, err
	}
	return retry(ctx, c, func(ctx context.Context) (*api.ProveResponse, error) { return c.streamProve(ctx, request, opened) })
}

// streamProve uses the call that takes any size, and is never silent for long enough that a proxy cuts it.
func (c *Client) streamProve(ctx context.Context, request *api.ProveRequest, witness openWitness) (*api.ProveResponse, error) {
	stream, err := c.prover.StreamProve(ctx)
	if err != nil {
		return nil, err
	}
	first := &api.StreamProveRequest{Part: &api.StreamProveRequest_Request{Request: request}}
	if err := sendChunks(ctx, stream.Send, first, witness.source, 0, witness.chunkMessage); err != nil {
		return nil, err
	}
	if err := stream.CloseSend(); err != nil {
		return nil, err
	}
	for {
		reply, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil, incompleteReply("proof")
		case err != nil:
			return nil, err
		case reply.GetResult() != nil:
			return reply.GetResult(), nil
		}
	}
}

func (witness openWitness) chunkMessage(chunk []byte) *api.StreamProveRequest {
	if witness.isInputs {
		return &api.StreamProveRequest{Part: &api.StreamProveRequest_InputJsonChunk{InputJsonChunk: chunk}}
	}
	return &api.StreamProveRequest{Part: &api.StreamProveRequest_WtnsChunk{WtnsChunk: chunk}}
}
