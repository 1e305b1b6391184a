package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	pb "proverd-example/gen/proverd/v1"
)

// A message over 4 MiB would end the whole stream.
const maxProofBytes = 3.5 * (1 << 20)

// A line awaits its answer.
type line struct {
	number    int
	malformed error
}

func parse(text string) (*pb.Proof, error) {
	// Protobuf cannot send a string that is not UTF-8.
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) > maxProofBytes {
		return nil, errors.New("the line is too long")
	}
	var entry map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &entry); err != nil {
		return nil, err
	}
	proof, public := entry["proof"], entry["public"]
	if public == nil {
		public = entry["publicSignals"]
	}
	if proof == nil || public == nil {
		return nil, errors.New(`expected an object with "proof" and "public"`)
	}
	files := &pb.SnarkjsProof{ProofJson: string(proof), PublicJson: string(public)}
	return &pb.Proof{Encoding: &pb.Proof_Snarkjs{Snarkjs: files}}, nil
}

func sendLines(stream pb.Verifier_StreamVerifyClient, name string, file io.Reader, pending chan<- line) error {
	defer stream.CloseSend()
	defer close(pending)
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, math.MaxInt)
	for number := 1; lines.Scan(); number++ {
		text := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if text == "" {
			continue
		}
		// A malformed line goes with no proof. The daemon's refusal then keeps its place among the answers.
		proof, malformed := parse(text)
		select {
		case pending <- line{number, malformed}:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
		request := &pb.VerifyRequest{Circuit: circuitNamed(name), Proof: proof}
		if err := stream.Send(&pb.StreamVerifyRequest{Requests: []*pb.VerifyRequest{request}}); err != nil {
			return err
		}
	}
	return lines.Err()
}

func answer(result *pb.VerifyResult, l line) (exit, string) {
	switch verdict := result.GetResponse().GetVerdict(); {
	case l.malformed != nil:
		return exitRefused, fmt.Sprintf("refused: line %d: MALFORMED: %v", l.number, l.malformed)
	case verdict == pb.Verdict_VERDICT_VALID:
		return exitDone, "valid"
	case verdict == pb.Verdict_VERDICT_INVALID:
		return exitInvalid, "invalid"
	}
	failed := failureOfProblem(result.GetProblem())
	if failed.exit() == exitRefused {
		return exitRefused, fmt.Sprintf("refused: line %d: %v", l.number, failed)
	}
	// A fault says nothing about the proof: send it again, and do not reject it.
	return exitFault, fmt.Sprintf("fault: line %d: %v", l.number, failed)
}

// verify sends a file of {"proof": ..., "public": [...]} lines over one stream, and prints an answer for each.
func (d *daemon) verify(ctx context.Context, name, path string) (exit, error) {
	file, err := os.Open(path)
	if err != nil {
		return exitFault, err
	}
	defer file.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := d.verifier.StreamVerify(ctx)
	if err != nil {
		return exitFault, err
	}
	// Sending everything before reading would stall both ends.
	pending, sent := make(chan line, 4096), make(chan error, 1)
	go func() { sent <- sendLines(stream, name, file, pending) }()

	worst, answers := exitDone, 0
	for l := range pending {
		result, err := stream.Recv()
		if err != nil {
			return exitFault, err
		}
		status, text := answer(result, l)
		fmt.Println(text)
		worst, answers = max(worst, status), answers+1
	}
	if _, err := stream.Recv(); err != nil && err != io.EOF {
		return exitFault, err
	}
	if err := <-sent; err != nil {
		return exitFault, err
	}
	if answers == 0 {
		return exitRefused, refusal("MALFORMED", path+" holds no proof")
	}
	return worst, nil
}
