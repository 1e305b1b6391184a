package proverd

import (
	"context"
	"io"
)

// A Content writes a file that need not be on a disk. It is called for each pass, and must write the same bytes.
type Content func(io.Writer) error

// chunkWriter cuts what it is given into chunks.
type chunkWriter struct {
	ctx     context.Context
	receive func([]byte) error
	// skip is how many bytes are still to be dropped.
	skip  int64
	chunk []byte
	// failure is kept, since a Content may reword the error of its writer.
	failure error
}

func (w *chunkWriter) Write(data []byte) (int, error) {
	skipped := min(w.skip, int64(len(data)))
	w.skip -= skipped
	for rest := data[skipped:]; len(rest) > 0 && w.failure == nil; {
		if w.chunk == nil {
			w.chunk = make([]byte, 0, chunkBytes)
		}
		taken := min(len(rest), chunkBytes-len(w.chunk))
		w.chunk = append(w.chunk, rest[:taken]...)
		rest = rest[taken:]
		if len(w.chunk) == chunkBytes {
			w.flush()
		}
	}
	if w.failure != nil {
		return 0, w.failure
	}
	return len(data), nil
}

func (w *chunkWriter) flush() {
	if w.failure = w.ctx.Err(); w.failure == nil {
		w.failure = w.receive(w.chunk)
	}
	w.chunk = nil
}

// eachChunk hands over the bytes from offset on. Each chunk is the receiver's to keep.
func (write Content) eachChunk(ctx context.Context, offset int64, receive func([]byte) error) error {
	writer := &chunkWriter{ctx: ctx, receive: receive, skip: offset}
	if err := write(writer); err != nil && writer.failure == nil {
		return unreadable(err)
	}
	if len(writer.chunk) > 0 {
		writer.flush()
	}
	return writer.failure
}
