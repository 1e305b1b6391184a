package main

import (
	"context"
	"log"
	"math/rand/v2"
	"os"
	"time"
)

const (
	firstDelay   = 250 * time.Millisecond
	longestDelay = 5 * time.Second
)

func patience() time.Duration {
	if given, err := time.ParseDuration(os.Getenv("RETRY_SECONDS") + "s"); err == nil {
		return given
	}
	return 2 * time.Minute
}

// An outage holds the waits within one run of faults. Its zero value is ready for the first.
type outage struct {
	delay    time.Duration
	deadline time.Time
}

// wait sleeps until the next try is due, or returns the error if there is to be none.
func (o *outage) wait(ctx context.Context, err error) error {
	if o.deadline.IsZero() {
		o.delay, o.deadline = firstDelay, time.Now().Add(patience())
	}
	failed := failureOf(err)
	// Never sooner than the daemon asks. The jitter keeps clients from returning together.
	pause := failed.retryAfter + o.delay/2 + rand.N(o.delay/2)
	if !failed.retryable() || pause > time.Until(o.deadline) {
		return failed
	}
	log.Printf("retrying in %.2f s after %v", pause.Seconds(), failed)
	o.delay = min(2*o.delay, longestDelay)
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retry needs a call that is safe to repeat: one that seemed to fail may have taken effect.
func retry[T any](ctx context.Context, call func() (*T, error)) (*T, error) {
	var faults outage
	for {
		reply, err := call()
		if err == nil {
			return reply, nil
		}
		if err := faults.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}
