// Package outbound is the HTTP transport for every server but the API server: registries, Git hosts, receivers and Prometheus.
package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// longestWait keeps a wrong header from silencing us for good. GitHub's limits last an hour.
const longestWait = time.Hour

// Transport goes through the environment's proxy. It trusts the usual authorities, and those of a Secret's ca.crt.
func Transport(ca []byte) (http.RoundTripper, error) {
	if len(ca) == 0 {
		return http.DefaultTransport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("the Secret's ca.crt must hold PEM certificates")
	}
	return with(&tls.Config{RootCAs: roots}), nil
}

// Unverified is a Transport that accepts any certificate.
func Unverified() http.RoundTripper {
	return with(&tls.Config{InsecureSkipVerify: true}) //nolint:gosec // The settings have asked for it.
}

// with makes a transport for a few requests, which leaves no connection open.
func with(config *tls.Config) http.RoundTripper {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
}

// Client follows no redirect, which would take a token along.
func Client(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Limited fails a request whose server asks us to wait, with a BusyError, and a read past MaxBytes, with an http.MaxBytesError.
type Limited struct {
	Next     http.RoundTripper
	MaxBytes int64
}

// RoundTrip sends a request.
func (l Limited) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.Next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if until := busyUntil(response); time.Until(until) > 0 {
		_ = response.Body.Close()
		return nil, BusyError{time.Now().Add(min(time.Until(until), longestWait))}
	}
	response.Body = http.MaxBytesReader(nil, response.Body, l.MaxBytes)
	return response, nil
}

// BusyError is a server that wants no request before a time.
type BusyError struct{ Until time.Time }

func (BusyError) Error() string {
	return "the server is busy or limits our requests, so we wait for as long as it asks"
}

// Wait returns how long to wait after an error: the usual time, or what the server has asked for if that is longer.
func Wait(err error, usual time.Duration) time.Duration {
	busy, _ := errors.AsType[BusyError](err)
	return max(usual, time.Until(busy.Until))
}

// TooLarge words an answer that was cut off, and returns any other error as it is.
func TooLarge(err error, fix string) error {
	if cut, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the answer is larger than %d MiB: %s", cut.Limit>>20, fix)
	}
	return err
}

// busyUntil also reads GitHub's own headers. It answers 403 or 429 at a limit, and sends Retry-After only for some.
func busyUntil(response *http.Response) time.Time {
	status, header := response.StatusCode, response.Header
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable && status != http.StatusForbidden {
		return time.Time{}
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return time.Unix(reset+1, 0)
	}
	date, _ := http.ParseTime(header.Get("Retry-After")) // No header asks for no wait.
	return date
}
