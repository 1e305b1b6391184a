package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"log"
	"os"

	pb "proverd-example/gen/proverd/v1"
)

const chunkBytes = 1 << 20

// upload sends only those bytes of a file that the daemon lacks.
func (d *daemon) upload(ctx context.Context, path string, kind pb.UploadKind) (*pb.Upload, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return nil, err
	}
	request := &pb.CreateUploadRequest{Kind: kind, SizeBytes: uint64(size)}
	// A witness goes without its digest, which would confirm a guess at the secret.
	if kind == pb.UploadKind_UPLOAD_KIND_ARTIFACT {
		request.Sha256 = hex.EncodeToString(hash.Sum(nil))
	}
	begun, err := retry(ctx, func() (*pb.Upload, error) { return d.circuits.CreateUpload(ctx, request) })
	if err != nil {
		return nil, err
	}
	return retry(ctx, func() (*pb.Upload, error) { return d.sendTheRest(ctx, file, begun.Id) })
}

func (d *daemon) sendTheRest(ctx context.Context, file *os.File, id string) (*pb.Upload, error) {
	stored, err := d.circuits.GetUpload(ctx, &pb.GetUploadRequest{UploadId: id})
	if err != nil || stored.Complete {
		return stored, err
	}
	log.Printf("sending %s from byte %d", file.Name(), stored.CommittedBytes)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := d.circuits.WriteUpload(ctx)
	if err != nil {
		return nil, err
	}
	for offset := stored.CommittedBytes; ; offset += chunkBytes {
		data := make([]byte, chunkBytes)
		n, err := file.ReadAt(data, int64(offset))
		if err != nil && err != io.EOF {
			return nil, err
		}
		// A failed Send says only that the call is over. The reply says why.
		if stream.Send(&pb.WriteUploadRequest{UploadId: id, Offset: offset, Data: data[:n]}) != nil || n < chunkBytes {
			return stream.CloseAndRecv()
		}
	}
}
