package proverd

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

// An upload that is resumed must get the bytes from its offset on, however the function cuts its writes.
func TestContentResumesAtAnyOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := make([]byte, 3*chunkBytes+17)
	for i := range whole {
		whole[i] = byte(random.Uint32())
	}
	content := Content(func(out io.Writer) error {
		for rest := whole; len(rest) > 0; {
			taken := min(len(rest), random.IntN(2*chunkBytes))
			if _, err := out.Write(rest[:taken]); err != nil {
				return errors.New("reworded")
			}
			rest = rest[taken:]
		}
		return nil
	})
	for _, offset := range []int{0, 1, 17, chunkBytes, 2*chunkBytes + 5, len(whole)} {
		var chunks [][]byte
		err := content.eachChunk(t.Context(), int64(offset), func(chunk []byte) error {
			chunks = append(chunks, chunk)
			return nil
		})
		if err != nil || !bytes.Equal(bytes.Join(chunks, nil), whole[offset:]) {
			t.Errorf("from %d on, the bytes differ or fail: %v", offset, err)
		}
	}
	if err := content.eachChunk(t.Context(), 0, func([]byte) error { return io.EOF }); err != io.EOF {
		t.Error("the receiver's failure became", err)
	}
}
