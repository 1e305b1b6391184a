package main

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "proverd-example/gen/proverd/v1"
)

// An exit status, from best to worst.
type exit int

const (
	exitDone exit = iota
	exitInvalid
	exitRefused
	exitFault
)

// A failure is a refusal or a fault, whether a call failed or a reply holds a Problem.
type failure struct {
	code       codes.Code
	reason     string // stable, unlike the message
	message    string
	retryAfter time.Duration
}

func refusal(reason, message string) *failure {
	return &failure{code: codes.InvalidArgument, reason: reason, message: message}
}

func failureOfProblem(problem *pb.Problem) *failure {
	return &failure{code: codes.Code(problem.GetCode()), reason: problem.GetReason(), message: problem.GetMessage()}
}

func failureOf(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, syscall.ENOSPC) {
		return refusal("BAD_REQUEST", err.Error())
	}
	s := status.Convert(err)
	// A failed connection has no details.
	f := &failure{code: s.Code(), reason: code.Code(s.Code()).String(), message: s.Message()}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			f.reason = detail.GetReason()
		case *errdetails.RetryInfo:
			f.retryAfter = detail.GetRetryDelay().AsDuration()
		}
	}
	return f
}

func (f *failure) Error() string { return f.reason + ": " + f.message }

func (f *failure) retryable() bool {
	return f.code == codes.Unavailable || f.code == codes.ResourceExhausted
}

func (f *failure) exit() exit {
	switch f.code {
	case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition,
		codes.OutOfRange, codes.Unimplemented, codes.Unauthenticated, codes.PermissionDenied:
		return exitRefused
	}
	return exitFault
}
