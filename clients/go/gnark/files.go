package gnark

import (
	"bufio"
	"encoding/binary"
	"io"
	"math/big"
	"slices"

	"github.com/consensys/gnark/constraint"
)

// The two files that are written here share a container: a magic word, a version and a count of sections, and then each
// section after its id and its length. All integers are little-endian.

// The sections of a .gr1c file. docs/gnark.md gives their contents.
const (
	headerSection = iota + 1
	coefficientsSection
	aSection
	bSection
	cSection
	commitmentsSection
)

// The second section of a .wtns file, after its header.
const valuesSection = 2

// WriteConstraints writes a circuit's .gr1c file, which `proverd circuit add` takes as --r1cs. [NewProver] needs no
// such file.
func WriteConstraints(out io.Writer, system constraint.ConstraintSystem) error {
	circuit, err := openCircuit(system)
	if err != nil {
		return err
	}
	return circuit.writeConstraints(out)
}

func appendWords(out []byte, words ...int) []byte {
	for _, word := range words {
		out = binary.LittleEndian.AppendUint32(out, uint32(word))
	}
	return out
}

func appendNumber(out []byte, number *big.Int) []byte {
	word := number.FillBytes(make([]byte, scalarBytes))
	slices.Reverse(word)
	return append(out, word...)
}

func fileStart(magic string, version, sections int) []byte {
	return appendWords([]byte(magic), version, sections)
}

func sectionStart(id, length int) []byte {
	return binary.LittleEndian.AppendUint64(appendWords(nil, id), uint64(length))
}

func section(id int, body []byte) []byte {
	return append(sectionStart(id, len(body)), body...)
}

// header returns the first section of either file: the field, and then these counts.
func (c *circuit) header(counts ...int) []byte {
	field := appendNumber(appendWords(nil, scalarBytes), c.system.Field())
	return section(headerSection, appendWords(field, counts...))
}

// wtns returns gnark's solution as a .wtns file.
func (c *circuit) wtns(solution any) []byte {
	valueBytes := scalarBytes * c.wires()
	start := slices.Concat(fileStart("wtns", 2, 2), c.header(c.wires()), sectionStart(valuesSection, valueBytes))
	return c.curve.appendWires(slices.Grow(start, valueBytes), solution)
}

func (c *circuit) writeConstraints(out io.Writer) error {
	// The writer keeps its first error for Flush.
	buffered := bufio.NewWriterSize(out, 1<<16)
	// gnark counts the constant 1 among the public variables.
	publicSignals := c.system.GetNbPublicVariables() - 1
	buffered.Write(fileStart("gr1c", 1, commitmentsSection))
	buffered.Write(c.header(c.wires(), publicSignals, c.system.GetNbConstraints(), c.system.GetNbCoefficients()))
	buffered.Write(section(coefficientsSection, c.coefficients()))
	c.writeMatrix(buffered, aSection, func(row *constraint.R1C) constraint.LinearExpression { return row.L })
	c.writeMatrix(buffered, bSection, func(row *constraint.R1C) constraint.LinearExpression { return row.R })
	c.writeMatrix(buffered, cSection, func(row *constraint.R1C) constraint.LinearExpression { return row.O })
	buffered.Write(section(commitmentsSection, c.committedWires()))
	return buffered.Flush()
}

func (c *circuit) coefficients() []byte {
	var table []byte
	for index := range c.system.GetNbCoefficients() {
		table = appendNumber(table, c.system.ToBigInt(c.system.GetCoefficient(index)))
	}
	return table
}

// eachConstraint visits the constraints in order. The iterator reuses the one that it passes.
func (c *circuit) eachConstraint(visit func(*constraint.R1C)) {
	iterator := c.core.GetR1CIterator()
	for next := iterator.Next(); next != nil; next = iterator.Next() {
		visit(next)
	}
}

// writeMatrix takes two passes, since a section starts with its length.
func (c *circuit) writeMatrix(out *bufio.Writer, id int, terms func(*constraint.R1C) constraint.LinearExpression) {
	words := 0
	c.eachConstraint(func(row *constraint.R1C) { words += 1 + 2*len(terms(row)) })
	out.Write(sectionStart(id, 4*words))

	var encoded []byte
	c.eachConstraint(func(row *constraint.R1C) {
		encoded = appendWords(encoded[:0], len(terms(row)))
		for _, term := range terms(row) {
			encoded = appendWords(encoded, term.WireID(), term.CoeffID())
		}
		out.Write(encoded)
	})
}

func (c *circuit) committedWires() []byte {
	body := appendWords(nil, len(c.commitments))
	for _, commitment := range c.commitments {
		body = appendWords(body, commitment.CommitmentIndex, len(commitment.PrivateCommitted))
		body = appendWords(body, commitment.PrivateCommitted...)
	}
	return body
}
