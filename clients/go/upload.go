package proverd

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	api "proverd/proverdv1"
)

// uploadArtifact uploads a file that is no secret, and returns the SHA-256 by which requests name it.
func (c *Client) uploadArtifact(ctx context.Context, file source) (string, error) {
	hasher := sha256.New()
	var size uint64
	err := file.eachChunk(ctx, 0, func(chunk []byte) error {
		size += uint64(len(chunk))
		_, err := hasher.Write(chunk)
		return err
	})
	if err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hasher.Sum(nil))
	request := &api.CreateUploadRequest{Kind: api.UploadKind_UPLOAD_KIND_ARTIFACT, SizeBytes: size, Sha256: digest}
	_, err = c.upload(ctx, request, file)
	return digest, err
}

// uploadWitness uploads the secret of one job, and returns the upload's id. A digest would confirm a guess, so it
// has none.
func (c *Client) uploadWitness(ctx context.Context, witness source) (string, error) {
	request := &api.CreateUploadRequest{Kind: api.UploadKind_UPLOAD_KIND_WITNESS, SizeBytes: uint64(witness.size)}
	upload, err := c.upload(ctx, request, witness)
	return upload.GetId(), err
}

func (c *Client) upload(ctx context.Context, request *api.CreateUploadRequest, file source) (*api.Upload, error) {
	created, err := call(ctx, c, c.circuits.CreateUpload, request)
	if err != nil || created.GetComplete() {
		return created, err
	}
	return retry(ctx, c, func(ctx context.Context) (*api.Upload, error) { return c.writeRest(ctx, created.GetId(), file) })
}

// writeRest sends what the daemon lacks. If that is nothing, the call only waits for the daemon to hash the file.
func (c *Client) writeRest(ctx context.Context, uploadID string, file source) (*api.Upload, error) {
	upload, err := c.circuits.GetUpload(ctx, &api.GetUploadRequest{UploadId: uploadID})
	if err != nil || upload.GetComplete() {
		return upload, err
	}
	stream, err := c.circuits.WriteUpload(ctx)
	if err != nil {
		return nil, err
	}
	first := &api.WriteUploadRequest{UploadId: uploadID, Offset: upload.GetCommittedBytes()}
	wrap := func(chunk []byte) *api.WriteUploadRequest { return &api.WriteUploadRequest{Data: chunk} }
	if err := sendChunks(ctx, stream.Send, first, file, int64(first.Offset), wrap); err != nil {
		return nil, err
	}
	return stream.CloseAndRecv()
}
