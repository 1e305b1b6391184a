package main

import (
	"context"
	"fmt"
	"log"
	"time"

	pb "proverd-example/gen/proverd/v1"
)

// register binds a name to a key. Every step is safe to repeat, and so is the whole.
func (d *daemon) register(ctx context.Context, name, key string) error {
	stored, err := d.upload(ctx, key, pb.UploadKind_UPLOAD_KIND_ARTIFACT)
	if err != nil {
		return err
	}
	request := &pb.CreateCircuitRequest{Name: name, Files: &pb.CircuitFiles{KeySha256: stored.Sha256}}
	circuit, err := retry(ctx, func() (*pb.Circuit, error) { return d.circuits.CreateCircuit(ctx, request) })
	for err == nil && circuit.State == pb.CircuitState_CIRCUIT_STATE_VALIDATING {
		time.Sleep(200 * time.Millisecond)
		circuit, err = retry(ctx, func() (*pb.Circuit, error) {
			return d.circuits.GetCircuit(ctx, &pb.GetCircuitRequest{Name: name})
		})
	}
	if err != nil {
		return err
	}
	if circuit.State != pb.CircuitState_CIRCUIT_STATE_READY {
		return failureOfProblem(circuit.Problem)
	}
	for _, warning := range circuit.Warnings {
		log.Printf("warning: %s: %s", warning.Reason, warning.Message)
	}
	fmt.Println(name, "is ready")
	return nil
}
