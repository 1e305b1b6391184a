// The daemon has the circuits `small` and `sp1`, and a JOB that never starts.

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"testing"

	"proverd"
)

func connect(t *testing.T) *proverd.Client {
	client, err := proverd.Connect(t.Context(), proverd.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func expectReason(t *testing.T, err error, reason string) {
	if failure, ok := errors.AsType[*proverd.Error](err); !ok || failure.Reason != reason || failure.Retryable() {
		t.Errorf("got %v, and not %s", err, reason)
	}
}

func TestInputsThatJSONWouldGarble(t *testing.T) {
	made, err := connect(t).Prove(t.Context(), "small", proverd.Inputs{"small": *big.NewInt(2), "other": []byte{3}, "tag": true})
	if err != nil || fmt.Sprint(made.Public) != "[6 1]" {
		t.Fatal(made, err)
	}
}

func TestAStreamCopiesItsItemsAndPassesOnAPanic(t *testing.T) {
	var receipt proverd.SP1Receipt
	if text, err := os.ReadFile("receipt.json"); err != nil || json.Unmarshal(text, &receipt) != nil {
		t.Fatal("receipt.json cannot be read")
	}
	reusingItsBuffer := func(yield func(proverd.Verifiable) bool) {
		receipt.PublicValues[0] ^= 1
		yield(receipt)
		receipt.PublicValues[0] ^= 1
		yield(receipt)
		yield((*proverd.Proof)(nil))
		panic("of the source")
	}
	var verdicts []bool
	defer func() {
		if cause := recover(); cause != "of the source" || !slices.Equal(verdicts, []bool{false, true, false}) {
			t.Error(cause, verdicts)
		}
	}()
	for verdict := range connect(t).VerifyStream(t.Context(), "sp1", reusingItsBuffer) {
		verdicts = append(verdicts, verdict.Valid)
	}
}

func TestMistakesOfTheCallerAreNotRetried(t *testing.T) {
	client := connect(t)
	_, err := client.Submit(t.Context(), "small", proverd.Inputs{}, proverd.JobOptions{RequestID: "\xff"})
	expectReason(t, err, "BAD_REQUEST")
	client.Close()
	_, err = client.Job(os.Getenv("JOB")).Wait(t.Context())
	expectReason(t, err, "CANCELLED")
}
