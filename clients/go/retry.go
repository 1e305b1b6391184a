package proverd

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// retry repeats an attempt while it fails retryably. Every call that the package makes is safe to repeat.
//
// The attempt's context ends with it, which frees a stream that it has left open.
func retry[Result any](ctx context.Context, c *Client, attempt func(context.Context) (Result, error)) (Result, error) {
	var none Result
	for tries := 1; ; tries++ {
		attemptCtx, cancel := context.WithCancel(ctx)
		result, err := attempt(attemptCtx)
		cancel()
		if err == nil {
			return result, nil
		}
		if ended := contextError(ctx); ended != nil {
			return none, ended
		}
		if c.isClosed.Load() {
			return none, &Error{Code: codes.Canceled, Reason: "CANCELLED", Message: "the client was closed"}
		}
		failure := fromCall(err)
		if !failure.Retryable() || tries >= c.maxTries {
			return none, failure
		}
		if err := c.pause(ctx); err != nil {
			return none, err
		}
	}
}

// call makes a unary call of a generated client, and repeats it while it fails retryably.
func call[Request, Reply any](
	ctx context.Context, c *Client, method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (Reply, error) {
	return retry(ctx, c, func(ctx context.Context) (Reply, error) { return method(ctx, request) })
}

// contextError is ctx.Err, but also sees a deadline that gRPC has noticed before the context's own timer.
func contextError(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

func (c *Client) pause(ctx context.Context) error {
	// The jitter keeps clients that were turned away together from coming back together.
	jitter := 0.5 + rand.Float64()
	return sleep(ctx, time.Duration(float64(c.retryDelay)*jitter))
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
