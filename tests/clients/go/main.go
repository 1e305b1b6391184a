// Command driver drives the Go package. ../README.md has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"strconv"
	"time"

	"proverd"
)

type fields = map[string]any

type command struct {
	Call, Circuit, Key, Job string
	Options                 struct {
		Wasm, R1CS, Format, System, Curve, Hash string
		Replace                                 bool
		Program                                 proverd.Hex
		VKRoot                                  proverd.Hex `json:"vk_root"`
		ControlRoot                             proverd.Hex `json:"control_root"`
		ControlID                               proverd.Hex `json:"control_id"`
		DropWasm                                bool        `json:"drop_wasm"`
	}
	Witness struct {
		Inputs      fields
		File, Bytes string
	}
	Item       json.RawMessage
	Priority   int32
	RequestID  string        `json:"request_id"`
	DeadlineMs time.Duration `json:"deadline_ms"`
	TimeoutMs  time.Duration `json:"timeout_ms"`
}

var (
	input  = json.NewDecoder(os.Stdin)
	output = json.NewEncoder(os.Stdout)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](text []byte) (value T) {
	err := json.Unmarshal(text, &value)
	return must(value, err)
}

func say(answer fields) { must(0, output.Encode(answer)) }

func (c command) witness() proverd.Witness {
	if c.Witness.File != "" {
		return proverd.File(c.Witness.File)
	}
	if c.Witness.Bytes != "" {
		return proverd.Wtns(must(os.ReadFile(c.Witness.Bytes)))
	}
	for name, value := range c.Witness.Inputs {
		if number, ok := value.(fields); ok {
			c.Witness.Inputs[name], _ = new(big.Int).SetString(number["big"].(string), 10)
		}
	}
	return proverd.Inputs(c.Witness.Inputs)
}

func (c command) key() proverd.Key {
	o := c.Options
	return proverd.Key{
		Path: c.Key, Wasm: o.Wasm, R1CS: o.R1CS, Format: o.Format, System: o.System, Curve: o.Curve, Hash: o.Hash,
		Program: o.Program, VKRoot: o.VKRoot, ControlRoot: o.ControlRoot, ControlID: o.ControlID,
		Replace: o.Replace, DropWasm: o.DropWasm,
	}
}

func itemOf(text []byte) proverd.Verifiable {
	switch names := parse[map[string]json.RawMessage](text); {
	case names["vkey"] != nil:
		return parse[proverd.SP1Receipt](text)
	case names["seal"] != nil:
		return parse[proverd.Risc0Receipt](text)
	case names["encoding"] != nil:
		proof, public := parse[proverd.Hex](names["proof"]), parse[proverd.Hex](names["public"])
		return proverd.BinaryProof{Encoding: parse[string](names["encoding"]), Proof: proof, Public: public}
	}
	return parse[proverd.Proof](text)
}

func items(yield func(proverd.Verifiable) bool) {
	for {
		var text json.RawMessage
		if input.Decode(&text) != nil || string(text) == "null" || !yield(itemOf(text)) {
			return
		}
	}
}

func stream(ctx context.Context, client *proverd.Client, circuit string) error {
	for verdict, err := range client.VerifyStream(ctx, circuit, items) {
		if err != nil {
			return err
		}
		answer := fields{"valid": verdict.Valid, "key_sha256": verdict.KeySHA256, "refusal": nil}
		if refusal, ok := errors.AsType[*proverd.Error](verdict.Err); ok {
			answer["refusal"] = refusal.Reason
		}
		say(answer)
	}
	return nil
}

func run(ctx context.Context, client *proverd.Client, c command) (any, error) {
	switch c.Call {
	case "add":
		circuit, err := client.AddCircuit(ctx, c.Circuit, c.key())
		if err != nil {
			return nil, err
		}
		return circuit.KeySHA256, nil
	case "prove":
		return client.Prove(ctx, c.Circuit, c.witness())
	case "submit":
		options := proverd.JobOptions{RequestID: c.RequestID, Priority: c.Priority, Deadline: c.DeadlineMs * time.Millisecond}
		job, err := client.Submit(ctx, c.Circuit, c.witness(), options)
		if err != nil {
			return nil, err
		}
		return job.ID, nil
	case "wait":
		ctx, cancel := context.WithTimeout(ctx, c.TimeoutMs*time.Millisecond)
		defer cancel()
		return client.Job(c.Job).Wait(ctx)
	case "cancel":
		return nil, client.Job(c.Job).Cancel(ctx)
	case "verify":
		return client.Verify(ctx, c.Circuit, itemOf(c.Item))
	}
	return nil, stream(ctx, client, c.Circuit)
}

func answerOf(result any, err error) fields {
	if errors.Is(err, context.DeadlineExceeded) {
		return fields{"error": fields{"reason": "DEADLINE_EXCEEDED"}}
	}
	if e, ok := errors.AsType[*proverd.Error](err); ok {
		return fields{"error": fields{"reason": e.Reason, "message": e.Message, "refused": e.Refused(), "retryable": e.Retryable()}}
	}
	return fields{"ok": must(result, err)}
}

func main() {
	ctx := context.Background()
	delay := time.Duration(must(strconv.Atoi(os.Args[2]))) * time.Millisecond
	options := proverd.Options{MaxTries: must(strconv.Atoi(os.Args[1])), RetryDelay: delay}
	var client *proverd.Client
	for {
		var next command
		if input.Decode(&next) != nil {
			return
		}
		var err error
		if client == nil {
			client, err = proverd.Connect(ctx, options)
		}
		if err != nil {
			say(answerOf(nil, err))
			continue
		}
		say(answerOf(run(ctx, client, next)))
	}
}
