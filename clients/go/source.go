package proverd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	chunkBytes = 256 << 10
	// maxInlineBytes is the most that a request carries itself. More would not fit in a message of 4 MiB.
	maxInlineBytes = 3 << 20
)

// unreadable words the error of a file, which names its path.
func unreadable(err error) *Error {
	// That text may be secret inputs, or a private key.
	if strings.ContainsAny(err.Error(), "{\n") {
		return refusal("BAD_REQUEST", "a file's text was given in place of its path")
	}
	return refusal("BAD_REQUEST", "%v", err)
}

// readText reads a file in UTF-8, or in UTF-16 as Windows saves it, and returns it in UTF-8.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, refusal("MALFORMED", "%s: %v", path, err)
	}
	return text, nil
}

// A source is a file, bytes or what a function writes, on their way out. A file is opened for each pass, and never
// held in memory.
type source struct {
	path    string
	content []byte
	write   Content
	size    int64
}

func bytesSource(content []byte) source {
	return source{content: content, size: int64(len(content))}
}

func fileSource(path string) (source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return source{}, unreadable(err)
	}
	if !info.Mode().IsRegular() {
		return source{}, refusal("BAD_REQUEST", "%s: it is not a regular file", path)
	}
	return source{path: path, size: info.Size()}, nil
}

// eachChunk hands over the bytes from offset on. Each chunk is the receiver's to keep.
func (s source) eachChunk(ctx context.Context, offset int64, receive func([]byte) error) error {
	if s.write != nil {
		return s.write.eachChunk(ctx, offset, receive)
	}
	var reader io.ReaderAt = bytes.NewReader(s.content)
	if s.path != "" {
		file, err := os.Open(s.path)
		if err != nil {
			return unreadable(err)
		}
		defer file.Close()
		reader = file
	}
	for ; offset < s.size; offset += chunkBytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk := make([]byte, min(chunkBytes, s.size-offset))
		if _, err := reader.ReadAt(chunk, offset); errors.Is(err, io.EOF) {
			return refusal("BAD_REQUEST", "%s: it became shorter while it was read", s.path)
		} else if err != nil {
			return unreadable(err)
		}
		if err := receive(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (s source) readAll(ctx context.Context) ([]byte, error) {
	all := make([]byte, 0, s.size)
	err := s.eachChunk(ctx, 0, func(chunk []byte) error {
		all = append(all, chunk...)
		return nil
	})
	return all, err
}

// sendChunks sends a stream's first message, and then one for each chunk from offset on.
//
// If the daemon ends the call meanwhile, that is no error here: reading the stream then gives the cause.
func sendChunks[Message any](
	ctx context.Context, send func(Message) error, first Message, s source, offset int64, wrap func([]byte) Message,
) error {
	err := send(first)
	if err == nil {
		err = s.eachChunk(ctx, offset, func(chunk []byte) error { return send(wrap(chunk)) })
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
