package proverd

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const defaultServer = "127.0.0.1:50051"

var (
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	yes          = []string{"1", "on", "t", "true", "y", "yes"}
	oneToken     = regexp.MustCompile(`^[!-~]+$`)
)

// Options are the settings of a client. Each but the last two, if it is left zero, comes from its variable, such as
// PROVERD_SERVER_CA.
type Options struct {
	// Server is the daemon's address: http://HOST:PORT, https://HOST:PORT or HOST:PORT.
	Server string
	// Token is the API token.
	Token string
	// TokenFile holds the token.
	TokenFile string
	// ServerCA is a file with the authorities of the daemon's certificate, in place of the system's.
	ServerCA string
	// ClientCert is the file of a certificate to show the daemon, and ClientKey that of its private key.
	ClientCert, ClientKey string
	// AllowPlaintext lets the token leave loopback without TLS, as behind a mesh that encrypts the calls.
	AllowPlaintext bool
	// MaxTries is how often a call is tried while it fails retryably. The default is 120.
	MaxTries int
	// RetryDelay is the mean wait between two tries. The default is a second.
	RetryDelay time.Duration
}

// settings are checked options, from which a connection can be made.
type settings struct {
	address  string
	security credentials.TransportCredentials
	token    string
}

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

// RequireTransportSecurity is false, since a daemon on loopback may have tokens and no TLS.
func (bearer) RequireTransportSecurity() bool { return false }

func variable(name string) string { return os.Getenv("PROVERD_" + name) }

// badAddress does not quote the address, which might hold a password.
func badAddress() *Error {
	return refusal("BAD_REQUEST", "the address must be http://HOST:PORT or https://HOST:PORT")
}

func parseAddress(server string, hasTLSFiles bool) (*url.URL, error) {
	switch {
	case strings.Contains(server, "://"):
	case hasTLSFiles:
		server = "https://" + server
	default:
		server = "http://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" || parsed.User != nil {
		return nil, badAddress()
	}
	return parsed, nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func checkedToken(text, origin string) (string, error) {
	token := strings.TrimSpace(text)
	if !oneToken.MatchString(token) {
		return "", refusal("BAD_REQUEST", "%s should hold one token and nothing else", origin)
	}
	return token, nil
}

func readToken(options Options) (string, error) {
	if options.Token != "" {
		return checkedToken(options.Token, "the token's text")
	}
	if path := cmp.Or(options.TokenFile, variable("TOKEN_FILE")); path != "" {
		text, err := readText(path)
		if err != nil {
			// The path is not quoted, since it might be the token itself.
			return "", refusal("BAD_REQUEST", "the token's file cannot be read")
		}
		return checkedToken(string(text), path)
	}
	if text := variable("TOKEN"); strings.TrimSpace(text) != "" {
		return checkedToken(text, "PROVERD_TOKEN")
	}
	return "", nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, refusal("BAD_REQUEST", "%s holds no certificate in PEM form", path)
	}
	return pool, nil
}

func readIdentity(certificatePath, keyPath string) ([]tls.Certificate, error) {
	if certificatePath == "" || keyPath == "" {
		return nil, refusal("BAD_REQUEST", "a certificate and its key must be given together")
	}
	certificate, err := readText(certificatePath)
	if err != nil {
		return nil, err
	}
	key, err := readText(keyPath)
	if err != nil {
		return nil, err
	}
	identity, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, refusal("BAD_REQUEST", "the TLS files cannot be used: %v", err)
	}
	return []tls.Certificate{identity}, nil
}

func readTLS(authorities, certificate, key string) (credentials.TransportCredentials, error) {
	var config tls.Config
	var err error
	if authorities != "" {
		if config.RootCAs, err = readAuthorities(authorities); err != nil {
			return nil, err
		}
	}
	if certificate != "" || key != "" {
		if config.Certificates, err = readIdentity(certificate, key); err != nil {
			return nil, err
		}
	}
	return credentials.NewTLS(&config), nil
}

// readSettings applies the command line's rules to the address, the token and the TLS files.
func readSettings(options Options) (settings, error) {
	authorities := cmp.Or(options.ServerCA, variable("SERVER_CA"))
	certificate := cmp.Or(options.ClientCert, variable("CLIENT_CERT"))
	key := cmp.Or(options.ClientKey, variable("CLIENT_KEY"))
	server, err := parseAddress(cmp.Or(options.Server, variable("SERVER"), defaultServer), authorities+certificate != "")
	if err != nil {
		return settings{}, err
	}
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), defaultPorts[server.Scheme]))
	token, err := readToken(options)
	if err != nil {
		return settings{}, err
	}
	if server.Scheme == "https" {
		security, err := readTLS(authorities, certificate, key)
		return settings{address, security, token}, err
	}

	allowsPlaintext := options.AllowPlaintext || slices.Contains(yes, strings.ToLower(variable("ALLOW_PLAINTEXT")))
	if token != "" && !isLoopback(server.Hostname()) && !allowsPlaintext {
		return settings{}, refusal("BAD_REQUEST",
			"the token would cross the network in the clear to %s; use https, or set PROVERD_ALLOW_PLAINTEXT=1", address)
	}
	return settings{address, insecure.NewCredentials(), token}, nil
}
