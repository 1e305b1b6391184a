// Package proverd is a client for the proverd daemon, which makes and verifies zero-knowledge proofs.
//
// A method fails with an [*Error], or with its context's error. A false proof is an answer, and no error.
package proverd

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	api "proverd/proverdv1"
)

// A Client is a connection to a daemon, which goroutines may share.
type Client struct {
	conn       *grpc.ClientConn
	circuits   api.CircuitsClient
	jobs       api.JobsClient
	prover     api.ProverClient
	verifier   api.VerifierClient
	maxTries   int
	retryDelay time.Duration
	isClosed   atomic.Bool
}

// Connect checks the options, and reaches the daemon. It tries once, since a wrong address or certificate does
// not mend itself.
func Connect(ctx context.Context, options Options) (*Client, error) {
	settings, err := readSettings(options)
	if err != nil {
		return nil, err
	}
	// Without `dns`, gRPC would take a host such as `unix` for a scheme.
	conn, err := grpc.NewClient("dns:///"+settings.address, dialOptions(settings)...)
	if err != nil {
		return nil, badAddress()
	}
	if err := reach(ctx, conn, settings.address); err != nil {
		conn.Close()
		return nil, err
	}
	return &Client{
		conn:       conn,
		circuits:   api.NewCircuitsClient(conn),
		jobs:       api.NewJobsClient(conn),
		prover:     api.NewProverClient(conn),
		verifier:   api.NewVerifierClient(conn),
		maxTries:   cmp.Or(options.MaxTries, 120),
		retryDelay: cmp.Or(options.RetryDelay, time.Second),
	}, nil
}

func dialOptions(settings settings) []grpc.DialOption {
	// By default gRPC waits up to two minutes to reconnect, and every try fails meanwhile.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = time.Second
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(settings.security),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// Notices a daemon that vanished without closing the connection.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		// With `https_proxy` set, a token could go to that proxy in the clear.
		grpc.WithNoProxy(),
		// Otherwise each connection waits for a DNS record that a daemon does not have.
		grpc.WithDisableServiceConfig(),
	}
	if settings.token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer(settings.token)))
	}
	return options
}

// reach succeeds on any answer, since a proxy may pass on only the API's own calls.
func reach(ctx context.Context, conn *grpc.ClientConn, address string) error {
	_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err == nil {
		return nil
	}
	if ended := contextError(ctx); ended != nil {
		return ended
	}
	failure := fromCall(err)
	if failure.Code != codes.Unavailable {
		return nil
	}
	failure.Message = fmt.Sprintf("no daemon answers at %s: %s", address, failure.Message)
	return failure
}

// Conn returns the connection for the other calls of the API, whose stubs are in the package proverdv1. It puts
// the token on each call.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }

// Close closes the connection, and ends the calls that are under way. Jobs go on.
func (c *Client) Close() error {
	c.isClosed.Store(true)
	return c.conn.Close()
}
