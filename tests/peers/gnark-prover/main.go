// Proves a recursive verifier with gnark, or through proverd's module for gnark. gnark_prover.py runs it.
//
//	create FOLDER INNER_PROOFS   writes the circuit, its keys and a witness
//	gnark FOLDER                 proves with groth16.Prove
//	proverd FOLDER               proves with NewProver
//	proverd-file FOLDER          proves with NewProverFromFile
//	commitment FOLDER            times the commitment's MSM in this process, and on the daemon
//
// Each prover prints the seconds that it took to get ready. Then it proves for each line of the standard input, and
// prints the seconds of that.
package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/consensys/gnark-crypto/ecc"
	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/logger"

	"proverd/gnark"
)

const curve = ecc.BN254

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func serve(folder workload, runner string) {
	ctx := context.Background()
	system := folder.system()
	verifyingKey := folder.verifyingKey()
	full := folder.witness()
	var provingKey groth16.ProvingKey
	if runner != "proverd-file" {
		provingKey = folder.provingKey()
	}

	var prover *gnark.Prover
	ready := seconds(func() {
		switch runner {
		case "proverd":
			prover = must(gnark.NewProver(ctx, system, provingKey, verifyingKey))
			provingKey = nil
		case "proverd-file":
			prover = must(gnark.NewProverFromFile(ctx, system, folder.path("pk"), verifyingKey))
		}
	})
	fmt.Println(ready, system.GetNbConstraints())

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var proof groth16.Proof
		took := seconds(func() {
			if prover != nil {
				proof = must(prover.Prove(ctx, full))
			} else {
				proof = must(groth16.Prove(system, provingKey, full))
			}
		})
		check(groth16.Verify(proof, verifyingKey, must(full.Public())))
		fmt.Println(took)
	}
}

func main() {
	logger.Disable()
	folder := workload(os.Args[2])
	switch command := os.Args[1]; command {
	case "create":
		folder.create(must(strconv.Atoi(os.Args[3])))
	case "commitment":
		timeCommitment(folder)
	default:
		serve(folder, command)
	}
}
