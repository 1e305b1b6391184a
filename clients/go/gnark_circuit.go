package proverd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc/codes"

	api "proverd/proverdv1"
)

// GnarkFiles are what the daemon needs to prove a circuit of gnark's.
type GnarkFiles struct {
	// Name is the circuit's. If it is empty, the name is made from the digests of the files.
	Name string
	// Curve is "bn254", "bls12-381" or "bls12-377".
	Curve string
	// Key is the verifying key and then the proving key.
	Key Content
	// Constraints is a .gr1c file.
	Constraints Content
	// Device, unless it is empty, is the one kind that is to make its proofs, as `--device` names it.
	Device string
}

// A GnarkCircuit makes the calls for a circuit of gnark's, in bytes. The module proverd/gnark builds on it, and offers
// the same in gnark's own types.
type GnarkCircuit struct {
	client    *Client
	reference *api.CircuitRef
	keySHA256 string
	device    api.DeviceKind
}

// A GnarkRequest is a proof to be made.
type GnarkRequest struct {
	Witness Wtns
	// Hash is the one that the witness was solved with, as `--hash` names it.
	Hash string
}

// AddGnarkCircuit uploads what the daemon lacks of the files, and waits until their circuit is ready. It is safe to
// repeat. With a token that may not register circuits, the calls name the files by their digests.
func (c *Client) AddGnarkCircuit(ctx context.Context, given GnarkFiles) (*GnarkCircuit, error) {
	files, err := Key{Format: "gnark", System: "groth16", Curve: given.Curve}.describe()
	if err != nil {
		return nil, err
	}
	var device api.DeviceKind
	if err := choose(&device, api.DeviceKind_value, "DEVICE_KIND_", "device", given.Device); err != nil {
		return nil, err
	}
	if files.KeySha256, err = c.uploadArtifact(ctx, source{write: given.Key}); err != nil {
		return nil, err
	}
	if files.R1CsSha256, err = c.uploadArtifact(ctx, source{write: given.Constraints}); err != nil {
		return nil, err
	}

	bothDigests := sha256.Sum256([]byte(files.KeySha256 + files.R1CsSha256))
	name := cmp.Or(given.Name, fmt.Sprintf("gnark-%x", bothDigests[:16]))
	reference := circuitRef(name)
	circuit, err := c.createCircuit(ctx, name, files)
	switch {
	case err != nil && fromCall(err).Code == codes.PermissionDenied:
		reference = &api.CircuitRef{Reference: &api.CircuitRef_Files{Files: files}}
	case err != nil && fromCall(err).Reason == "CIRCUIT_EXISTS":
		clash := fromCall(err)
		clash.Message = fmt.Sprintf("the circuit %s has other files, or this key in another form; choose another name, or "+
			"run `proverd circuit remove %[1]s`", name)
		return nil, clash
	case err != nil:
		return nil, err
	case circuit.GetProblem() != nil:
		return nil, fromProblem(circuit.GetProblem())
	}
	return &GnarkCircuit{client: c, reference: reference, keySHA256: files.KeySha256, device: device}, nil
}

// Commit returns the commitment of this index to values of 32 big-endian bytes each, as gnark hashes it.
func (g *GnarkCircuit) Commit(ctx context.Context, index int, values []byte) ([]byte, error) {
	point, err := retry(ctx, g.client, func(ctx context.Context) ([]byte, error) { return g.streamCommit(ctx, index, values) })
	return point, explainLoss(err)
}

// explainLoss rewords the daemon's advice for a circuit that it no longer has, which is meant for the command line.
func explainLoss(err error) error {
	if failure, isOurs := errors.AsType[*Error](err); isOurs && failure.Reason == "NOT_FOUND" {
		failure.Message = "the daemon no longer has the circuit; make a new prover, which sends it again"
	}
	return err
}

func (g *GnarkCircuit) streamCommit(ctx context.Context, index int, values []byte) ([]byte, error) {
	stream, err := g.client.prover.Commit(ctx)
	if err != nil {
		return nil, err
	}
	first := &api.CommitRequest{Circuit: g.reference, Index: uint32(index)}
	wrap := func(chunk []byte) *api.CommitRequest { return &api.CommitRequest{ValuesChunk: chunk} }
	if err := sendChunks(ctx, stream.Send, first, bytesSource(values), 0, wrap); err != nil {
		return nil, err
	}
	if err := stream.CloseSend(); err != nil {
		return nil, err
	}
	for {
		reply, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil, incompleteReply("commitment")
		case err != nil:
			return nil, err
		case len(reply.GetPoint()) > 0:
			return reply.GetPoint(), nil
		}
	}
}

// Prove makes a proof in gnark's encoding, as [Client.Prove] makes one in snarkjs's.
func (g *GnarkCircuit) Prove(ctx context.Context, request GnarkRequest) (*BinaryProof, error) {
	message, err := g.message(request)
	if err != nil {
		return nil, err
	}
	response, err := g.client.prove(ctx, message, request.Witness)
	if err != nil {
		return nil, explainLoss(err)
	}
	return g.proofOf(response)
}

// Submit stores a proof as a job, whose result [GnarkCircuit.Wait] returns.
//
// Each solution has new masks in its commitments, so a repeat is told by its statementID and not by its witness.
func (g *GnarkCircuit) Submit(ctx context.Context, request GnarkRequest, statementID []byte, options JobOptions) (*Job, error) {
	message, err := g.message(request)
	if err != nil {
		return nil, err
	}
	submission := jobRequest(message, options)
	submission.StatementId = statementID
	job, err := g.client.submitWitness(ctx, submission, request.Witness)
	return job, explainLoss(err)
}

// Wait returns the proof of one of this circuit's jobs, or the job's failure. If ctx ends, the job goes on.
func (g *GnarkCircuit) Wait(ctx context.Context, job *Job) (*BinaryProof, error) {
	response, err := job.wait(ctx)
	if err != nil {
		return nil, err
	}
	return g.proofOf(response)
}

func (g *GnarkCircuit) message(request GnarkRequest) (*api.ProveRequest, error) {
	message := &api.ProveRequest{Circuit: g.reference, Encoding: api.ProofEncoding_PROOF_ENCODING_GNARK, DeviceKind: g.device}
	err := choose(&message.CommitmentHash, api.CommitmentHash_value, "COMMITMENT_HASH_", "hash", request.Hash)
	return message, err
}

func (g *GnarkCircuit) proofOf(response *api.ProveResponse) (*BinaryProof, error) {
	files := response.GetProof().GetGnark()
	if files == nil || response.GetKeySha256() != g.keySHA256 {
		return nil, refusal("WRONG_STATE", "the proof was made with another key; the circuit has been replaced, or the job is another's")
	}
	return &BinaryProof{Encoding: "gnark", Proof: files.GetProof(), Public: files.GetPublicSignals()}, nil
}
