package gnark

import (
	"fmt"

	"google.golang.org/grpc/codes"

	"proverd"
)

// refusal is one that is made before anything is sent, in the form of the daemon's own.
func refusal(reason, format string, arguments ...any) error {
	return &proverd.Error{Code: codes.InvalidArgument, Reason: reason, Message: fmt.Sprintf(format, arguments...)}
}
