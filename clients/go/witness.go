package proverd

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"reflect"
	"strings"
)

// Beyond this, a float64 may be the rounding of another integer.
const largestExactFloat = 1<<53 - 1

// A Witness is what a proof is made from: [Inputs], a [File] or a [Wtns].
type Witness interface {
	open() (openWitness, error)
}

// Inputs are a circuit's inputs by name. A value is an integer, a *big.Int, a string of digits, a bool, a slice or
// array of those, or for a bus a map of them.
type Inputs map[string]any

// A File is the path of a .json of inputs, or of a .wtns.
type File string

// A Wtns is the bytes of a .wtns.
type Wtns []byte

// openWitness is a witness as the bytes that are sent.
type openWitness struct {
	source
	isInputs bool
}

func (inputs Inputs) open() (openWitness, error) {
	plain, err := plainValue(reflect.ValueOf(inputs))
	if err != nil {
		return openWitness{}, err
	}
	text, err := json.Marshal(plain)
	if err != nil {
		return openWitness{}, refusal("MALFORMED", "the inputs cannot be written as JSON")
	}
	return openWitness{bytesSource(text), true}, nil
}

func (path File) open() (openWitness, error) {
	if strings.EqualFold(filepath.Ext(string(path)), ".json") {
		text, err := readText(string(path))
		return openWitness{bytesSource(text), true}, err
	}
	file, err := fileSource(string(path))
	return openWitness{file, false}, err
}

func (wtns Wtns) open() (openWitness, error) {
	return openWitness{bytesSource(wtns), false}, nil
}

// plainValue readies an input for json.Marshal, which by itself writes a big.Int as {}, bytes in base64, and a
// float that has been rounded as if it were exact. Its errors quote no value, since inputs are secrets.
func plainValue(value reflect.Value) (any, error) {
	switch value.Kind() {
	case reflect.Interface, reflect.Pointer:
		return plainValue(value.Elem())
	case reflect.Slice, reflect.Array:
		return plainList(value)
	case reflect.Map:
		return plainObject(value)
	case reflect.Float64:
		if number := value.Float(); number == math.Trunc(number) && math.Abs(number) <= largestExactFloat {
			return int64(number), nil
		}
		return nil, refusal("MALFORMED", "an input is a float that is no exact integer; give it as a *big.Int or a string")
	case reflect.Invalid:
		return nil, refusal("MALFORMED", "an input is nil")
	}
	if number, ok := value.Interface().(big.Int); ok {
		return number.String(), nil
	}
	// These leave a named type's own MarshalJSON behind.
	switch {
	case value.CanInt():
		return value.Int(), nil
	case value.CanUint():
		return value.Uint(), nil
	case value.Kind() == reflect.String:
		return value.String(), nil
	case value.Kind() == reflect.Bool:
		return value.Bool(), nil
	}
	return nil, refusal("MALFORMED", "an input cannot be a %s", value.Type())
}

func plainList(list reflect.Value) (any, error) {
	plain := make([]any, list.Len())
	var err error
	for i := range plain {
		if plain[i], err = plainValue(list.Index(i)); err != nil {
			return nil, err
		}
	}
	return plain, nil
}

func plainObject(object reflect.Value) (any, error) {
	plain := map[string]any{}
	var err error
	for name, value := range object.Seq2() {
		if plain[fmt.Sprint(name)], err = plainValue(value); err != nil {
			return nil, err
		}
	}
	return plain, nil
}
