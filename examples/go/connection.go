package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"os"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	pb "proverd-example/gen/proverd/v1"
)

type daemon struct {
	circuits pb.CircuitsClient
	jobs     pb.JobsClient
	prover   pb.ProverClient
	verifier pb.VerifierClient
}

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

// A daemon on loopback may have tokens and no TLS.
func (bearer) RequireTransportSecurity() bool { return false }

var loopback = regexp.MustCompile(`^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/?$`)

func allowsPlaintext(address string) bool {
	allowed := os.Getenv("PROVERD_ALLOW_PLAINTEXT")
	return loopback.MatchString(address) || allowed == "1" || allowed == "true"
}

func transport(scheme, authorities string) (credentials.TransportCredentials, error) {
	switch {
	case scheme == "http" || scheme == "" && authorities == "":
		return insecure.NewCredentials(), nil
	case scheme != "https" && scheme != "":
		return nil, refusal("BAD_REQUEST", "PROVERD_SERVER must be [http[s]://]HOST:PORT")
	case authorities == "":
		return credentials.NewTLS(&tls.Config{}), nil
	}
	secure, err := credentials.NewClientTLSFromFile(authorities, "")
	if err != nil {
		return nil, refusal("BAD_REQUEST", "PROVERD_SERVER_CA: "+err.Error())
	}
	return secure, nil
}

// connect reads the variables that the daemon's command line reads.
func connect() (*daemon, error) {
	scheme, address, hasScheme := strings.Cut(cmp.Or(os.Getenv("PROVERD_SERVER"), "127.0.0.1:50051"), "://")
	if !hasScheme {
		scheme, address = "", scheme
	}
	security, err := transport(scheme, os.Getenv("PROVERD_SERVER_CA"))
	if err != nil {
		return nil, err
	}
	// By default gRPC waits up to two minutes to reconnect, and every retry fails meanwhile.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = time.Second
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// Notices a daemon that vanished without closing the connection.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
	}
	if token := strings.TrimSpace(os.Getenv("PROVERD_TOKEN")); token != "" {
		if security.Info().SecurityProtocol != "tls" && !allowsPlaintext(address) {
			return nil, refusal("BAD_REQUEST",
				"PROVERD_TOKEN would cross the network in the clear; use https, or set PROVERD_ALLOW_PLAINTEXT=1")
		}
		options = append(options, grpc.WithPerRPCCredentials(bearer(token)))
	}
	conn, err := grpc.NewClient(strings.TrimSuffix(address, "/"), options...)
	if err != nil {
		return nil, err
	}
	return &daemon{
		circuits: pb.NewCircuitsClient(conn),
		jobs:     pb.NewJobsClient(conn),
		prover:   pb.NewProverClient(conn),
		verifier: pb.NewVerifierClient(conn),
	}, nil
}
