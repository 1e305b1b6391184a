package proverd

import (
	"context"
	"reflect"

	"google.golang.org/protobuf/proto"

	api "proverd/proverdv1"
)

// A Verdict is the answer for one item of a stream.
type Verdict struct {
	// Valid is false too if the item has an Err.
	Valid bool
	// KeySHA256 is the key under which the verdict holds.
	KeySHA256 string
	// Err is why the item got no verdict, if it got none. It is an [*Error].
	Err error
}

// Verify reports whether a proof or a receipt is true.
func (c *Client) Verify(ctx context.Context, circuit string, item Verifiable) (bool, error) {
	request, err := verifyRequest(circuit, item)
	if err != nil {
		return false, err
	}
	response, err := call(ctx, c, c.verifier.Verify, request)
	if err != nil {
		return false, err
	}
	verdict := verdictOf(response)
	return verdict.Valid, verdict.Err
}

func verifyRequest(circuit string, item Verifiable) (*api.VerifyRequest, error) {
	// A Prove that has failed returns a nil *Proof.
	if !reflect.Indirect(reflect.ValueOf(item)).IsValid() {
		return nil, refusal("MALFORMED", "the item is neither a proof nor a receipt")
	}
	proof, err := item.message()
	if err != nil {
		return nil, err
	}
	request := &api.VerifyRequest{Circuit: circuitRef(circuit), Proof: proof}
	if proto.Size(request) > maxInlineBytes {
		return nil, refusal("LIMIT_EXCEEDED", "the proof and its public signals take over %d MiB", maxInlineBytes>>20)
	}
	return request, nil
}

func verdictOf(response *api.VerifyResponse) *Verdict {
	switch verdict := response.GetVerdict(); verdict {
	case api.Verdict_VERDICT_VALID, api.Verdict_VERDICT_INVALID:
		return &Verdict{Valid: verdict == api.Verdict_VERDICT_VALID, KeySHA256: response.GetKeySha256()}
	}
	return &Verdict{Err: incompleteReply("verdict")}
}
