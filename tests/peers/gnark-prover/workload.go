package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"

	"github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
)

// A workload is the folder of a circuit, its keys and a witness.
type workload string

func (folder workload) path(name string) string { return filepath.Join(string(folder), name) }

func (folder workload) write(name string, write func(io.Writer) (int64, error)) {
	file := must(os.Create(folder.path(name)))
	buffered := bufio.NewWriter(file)
	must(write(buffered))
	check(buffered.Flush())
	check(file.Close())
}

func (folder workload) read(name string, read func(io.Reader) (int64, error)) {
	file := must(os.Open(folder.path(name)))
	defer file.Close()
	must(read(bufio.NewReader(file)))
}

func (folder workload) create(innerProofs int) {
	system, full := aggregateOf(innerProofs)
	provingKey, verifyingKey, err := groth16.Setup(system)
	check(err)
	folder.write("circuit", system.WriteTo)
	folder.write("witness", full.WriteTo)
	folder.write("vk", verifyingKey.WriteRawTo)
	folder.write("pk", func(out io.Writer) (int64, error) { return 0, provingKey.WriteDump(out) })
}

func (folder workload) system() constraint.ConstraintSystem {
	system := groth16.NewCS(curve)
	folder.read("circuit", system.ReadFrom)
	return system
}

func (folder workload) witness() witness.Witness {
	full := must(witness.New(curve.ScalarField()))
	folder.read("witness", full.ReadFrom)
	return full
}

func (folder workload) verifyingKey() groth16.VerifyingKey {
	key := groth16.NewVerifyingKey(curve)
	folder.read("vk", key.ReadFrom)
	return key
}

func (folder workload) provingKey() groth16.ProvingKey {
	key := groth16.NewProvingKey(curve)
	folder.read("pk", func(in io.Reader) (int64, error) { return 0, key.ReadDump(in) })
	return key
}
