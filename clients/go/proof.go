package proverd

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"strings"

	api "proverd/proverdv1"
)

// A Verifiable is a [Proof], a [BinaryProof], an [SP1Receipt] or a [Risc0Receipt].
type Verifiable interface {
	// message copies the bytes, since a stream's source may fill its buffer anew before the item is sent.
	message() (*api.Proof, error)
}

// A Proof is one in snarkjs's form. Its JSON is a line of `proverd verify-batch`.
type Proof struct {
	// Proof is what snarkjs writes to proof.json.
	Proof  json.RawMessage `json:"proof"`
	Public Signals         `json:"public"`
	// KeySHA256 is the key that made the proof. Verifying ignores it.
	KeySHA256 string `json:"-"`
}

// Signals are the public signals of a proof. Their JSON is snarkjs's public.json.
type Signals []*big.Int

// A BinaryProof is a proof and its public signals, as the bytes of another toolchain.
type BinaryProof struct {
	// Encoding is "gnark", "arkworks" or "bellman", or "evm" for the words that a Solidity verifier takes.
	Encoding      string
	Proof, Public []byte
}

// An SP1Receipt is a receipt of SP1. Its JSON is what `proverd verify --receipt` reads.
type SP1Receipt struct {
	VKey         Hex `json:"vkey"`
	PublicValues Hex `json:"publicValues"`
	Proof        Hex `json:"proof"`
}

// A Risc0Receipt is a receipt of RISC Zero. Its JSON is what `proverd verify --receipt` reads.
type Risc0Receipt struct {
	ImageID Hex `json:"image_id"`
	Journal Hex `json:"journal"`
	Seal    Hex `json:"seal"`
}

// Hex is bytes whose text is hex, with or without 0x.
type Hex []byte

// MarshalText writes the bytes after 0x.
func (value Hex) MarshalText() ([]byte, error) {
	return hex.AppendEncode([]byte("0x"), value), nil
}

// UnmarshalText reads the bytes.
func (value *Hex) UnmarshalText(text []byte) error {
	decoded, err := hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	if err != nil {
		return refusal("MALFORMED", "a value should be bytes in hex: %v", err)
	}
	*value = decoded
	return nil
}

// MarshalJSON writes each signal as a string, which JavaScript does not round.
func (signals Signals) MarshalJSON() ([]byte, error) {
	digits := make([]string, len(signals))
	for i, signal := range signals {
		digits[i] = signal.String()
	}
	return json.Marshal(digits)
}

// UnmarshalJSON reads decimal integers, bare or in strings.
func (signals *Signals) UnmarshalJSON(text []byte) error {
	var numbers []json.Number
	if err := json.Unmarshal(text, &numbers); err != nil {
		return refusal("MALFORMED", "the public signals should be a list of decimal integers")
	}
	read := make(Signals, len(numbers))
	for i, number := range numbers {
		var ok bool
		if read[i], ok = new(big.Int).SetString(number.String(), 10); !ok {
			return refusal("MALFORMED", "public signal %d is not a decimal integer", i)
		}
	}
	*signals = read
	return nil
}

// UnmarshalJSON reads a proof whose signals are named "public", or "publicSignals" as by snarkjs.
func (proof *Proof) UnmarshalJSON(text []byte) error {
	var fields struct {
		Proof                 json.RawMessage
		Public, PublicSignals *Signals
	}
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	if (fields.Public == nil) == (fields.PublicSignals == nil) {
		return refusal("MALFORMED", "a proof has one list of public signals")
	}
	*proof = Proof{Proof: fields.Proof, Public: *cmp.Or(fields.Public, fields.PublicSignals)}
	return nil
}

func proofOf(response *api.ProveResponse) (*Proof, error) {
	files := response.GetProof().GetSnarkjs()
	if files == nil {
		return nil, refusal("WRONG_STATE", "the job did not make a proof in snarkjs's encoding")
	}
	proof := &Proof{Proof: json.RawMessage(files.GetProofJson()), KeySHA256: response.GetKeySha256()}
	if err := proof.Public.UnmarshalJSON([]byte(files.GetPublicJson())); err != nil {
		return nil, incompleteReply("public signals")
	}
	return proof, nil
}

func (proof Proof) message() (*api.Proof, error) {
	public, err := proof.Public.MarshalJSON()
	// gRPC would fail the whole call for a string that is not UTF-8.
	files := &api.SnarkjsProof{ProofJson: strings.ToValidUTF8(string(proof.Proof), "?"), PublicJson: string(public)}
	return &api.Proof{Encoding: &api.Proof_Snarkjs{Snarkjs: files}}, err
}

func (proof BinaryProof) message() (*api.Proof, error) {
	binary := &api.BinaryProof{Proof: bytes.Clone(proof.Proof), PublicSignals: bytes.Clone(proof.Public)}
	switch proof.Encoding {
	case "gnark":
		return &api.Proof{Encoding: &api.Proof_Gnark{Gnark: binary}}, nil
	case "arkworks":
		return &api.Proof{Encoding: &api.Proof_Arkworks{Arkworks: binary}}, nil
	case "bellman":
		return &api.Proof{Encoding: &api.Proof_Bellman{Bellman: binary}}, nil
	case "evm":
		words := &api.EvmProof{Proof: binary.Proof, PublicSignals: binary.PublicSignals}
		return &api.Proof{Encoding: &api.Proof_Evm{Evm: words}}, nil
	}
	return nil, refusal("BAD_REQUEST", "there is no encoding %q", proof.Encoding)
}

func receiptMessage(program, output, proof []byte) *api.Receipt {
	publicValues := &api.Receipt_PublicValues{PublicValues: bytes.Clone(output)}
	return &api.Receipt{Program: bytes.Clone(program), Output: publicValues, Proof: bytes.Clone(proof)}
}

func (receipt SP1Receipt) message() (*api.Proof, error) {
	message := receiptMessage(receipt.VKey, receipt.PublicValues, receipt.Proof)
	return &api.Proof{Encoding: &api.Proof_Sp1{Sp1: message}}, nil
}

func (receipt Risc0Receipt) message() (*api.Proof, error) {
	message := receiptMessage(receipt.ImageID, receipt.Journal, receipt.Seal)
	return &api.Proof{Encoding: &api.Proof_Risc0{Risc0: message}}, nil
}
