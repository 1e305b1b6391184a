package proverd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	api "proverd/proverdv1"
)

// An Error is the failure of a call, of a job, or of one proof in a stream.
type Error struct {
	// Code is the gRPC status code.
	Code codes.Code
	// Reason is the stable name of the cause, such as "NOT_ON_CURVE". If the daemon gave none, it is the code's name.
	Reason string
	// Message is the cause and what to do about it, for people.
	Message string
	// Field is the request field or the file at fault. It is empty if there is none.
	Field string
}

func (e *Error) Error() string { return e.Reason + ": " + e.Message }

// Refused reports whether the request is at fault. Any other error is a fault, which says nothing about a proof.
func (e *Error) Refused() bool {
	switch e.Code {
	case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition,
		codes.OutOfRange, codes.Unimplemented, codes.Unauthenticated, codes.PermissionDenied:
		return true
	}
	return false
}

// Retryable reports whether the same request may succeed later.
func (e *Error) Retryable() bool {
	return e.Code == codes.Unavailable || e.Code == codes.ResourceExhausted
}

// refusal is one that the client makes itself, before anything is sent.
func refusal(reason, format string, arguments ...any) *Error {
	return &Error{Code: codes.InvalidArgument, Reason: reason, Message: fmt.Sprintf(format, arguments...)}
}

// incompleteReply is the fault of a reply that lacks what the API promises.
func incompleteReply(lacking string) *Error {
	return &Error{Code: codes.Unavailable, Reason: "UNAVAILABLE", Message: "the daemon's reply has no " + lacking}
}

func fromProblem(problem *api.Problem) *Error {
	return &Error{
		Code:    codes.Code(problem.GetCode()),
		Reason:  problem.GetReason(),
		Message: problem.GetMessage(),
		Field:   problem.GetField(),
	}
}

func fromCall(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	failed := status.Convert(err)
	// gRPC gives this the code of a broken call. Its cause is a string that is not UTF-8.
	if cause, ok := strings.CutPrefix(failed.Message(), "grpc: error while marshaling: "); ok {
		return refusal("BAD_REQUEST", "the request cannot be encoded: %s", cause)
	}
	failure := &Error{Code: failed.Code(), Message: failed.Message()}
	for _, detail := range failed.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			failure.Reason = detail.GetReason()
		case *errdetails.BadRequest:
			if violations := detail.GetFieldViolations(); len(violations) > 0 {
				failure.Field = violations[0].GetField()
			}
		}
	}
	// The daemon gives a reason with each of its own failures. Without one, a proxy or the network broke the call.
	mayBeBroken := failure.Code == codes.Canceled || failure.Code == codes.Internal || failure.Code == codes.Unknown
	if mayBeBroken && failure.Reason == "" {
		failure.Code = codes.Unavailable
	}
	failure.Reason = cmp.Or(failure.Reason, code.Code(failure.Code).String())
	return failure
}
