package gnark

import "proverd"

// An Option changes how a [Prover] uses the daemon.
type Option func(*settings)

type settings struct {
	client *proverd.Client
	name   string
	device string
}

// WithClient gives the connection to use. Without it, the prover makes its own from PROVERD_SERVER, PROVERD_TOKEN and
// the command line's other variables.
func WithClient(client *proverd.Client) Option {
	return func(chosen *settings) { chosen.client = client }
}

// WithName names the circuit on the daemon, and so on its status page and in its metrics. A name that has other files
// is refused. Without it, the name is made from the digests of the files.
func WithName(name string) Option {
	return func(chosen *settings) { chosen.name = name }
}

// WithDevice pins the proofs to one kind of device: "cpu", "rtl", "fpga" or "tensor".
func WithDevice(kind string) Option {
	return func(chosen *settings) { chosen.device = kind }
}
