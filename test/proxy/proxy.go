// Package proxy stands between an operator and a test's own API server. It
// records what the operator asks for, and lets a test get in the way.
package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/rest"
)

// Request is one call of the operator.
type Request struct {
	At                                             time.Time
	Method, Resource, Namespace, Name, Subresource string
	Selector                                       string
	Watch, DryRun                                  bool
	// Status is the API server's answer, whatever the operator got. It is 0 if the request never arrived.
	Status int
	// ResourceVersion is that of the object after a write, where the answer is JSON.
	ResourceVersion string
}

// Writes reports whether the request is meant to change something.
func (r *Request) Writes() bool {
	return r.Method != http.MethodGet && !r.DryRun && r.Resource != "selfsubjectaccessreviews" && r.Subresource != "exec"
}

// Wrote reports whether it did.
func (r *Request) Wrote() bool { return r.Writes() && r.Status >= 200 && r.Status < 300 }

// Interceptor handles a request. It calls forward, at most once, to pass it on.
type Interceptor func(w http.ResponseWriter, request *Request, forward func(http.ResponseWriter))

// Proxy is a running proxy.
type Proxy struct {
	*httptest.Server
	mutex        sync.Mutex
	requests     []Request
	interceptors []*Interceptor
	// writing is held for reading by each write in flight.
	writing sync.RWMutex
}

type requestKey struct{}

// Start listens on loopback. The caller's own token is passed on, so its rights apply.
func Start(upstream *rest.Config, cert, key []byte) (*Proxy, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(rest.AnonymousClientConfig(upstream))
	if err != nil {
		return nil, err
	}
	reverse := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport:      &http.Transport{TLSClientConfig: tlsConfig, MaxIdleConnsPerHost: 64, DisableCompression: true},
		FlushInterval:  -1,
		ModifyResponse: note,
		ErrorLog:       log.New(io.Discard, "", 0),
	}

	p := &Proxy{}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.handle(reverse, w, r) }))
	p.TLS, p.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12}, true
	p.Config.ErrorLog = reverse.ErrorLog
	p.StartTLS()
	return p, nil
}

// Close cuts every connection.
func (p *Proxy) Close() {
	p.CloseClientConnections()
	p.Server.Close()
}

func (p *Proxy) handle(reverse http.Handler, w http.ResponseWriter, r *http.Request) {
	request := parse(r)
	forward := func(w http.ResponseWriter) {
		ctx := r.Context()
		if request.Watch || httpstream.IsUpgradeRequest(r) {
			reverse.ServeHTTP(w, r)
			return
		}
		if request.Writes() {
			// A write is seen through even if the operator dies, or the record would miss it.
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			p.writing.RLock()
			defer p.writing.RUnlock()
		}
		defer func() {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			p.requests = append(p.requests, *request)
		}()
		reverse.ServeHTTP(w, r.WithContext(context.WithValue(ctx, requestKey{}, request)))
	}
	p.mutex.Lock()
	for _, intercept := range p.interceptors {
		next := forward
		forward = func(w http.ResponseWriter) { (*intercept)(w, request, next) }
	}
	p.mutex.Unlock()
	forward(w)
}

func parse(r *http.Request) *Request {
	query := r.URL.Query()
	request := &Request{At: time.Now(), Method: r.Method, Selector: query.Get("labelSelector"), Watch: query.Get("watch") == "true", DryRun: query.Has("dryRun")}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	skip := map[string]int{"api": 2, "apis": 3}[parts[0]]
	parts = parts[min(skip, len(parts)):]
	if len(parts) > 2 && parts[0] == "namespaces" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]
	return request
}

func note(response *http.Response) error {
	request, ok := response.Request.Context().Value(requestKey{}).(*Request)
	if !ok {
		return nil
	}
	if request.Status = response.StatusCode; !request.Wrote() {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	var object struct {
		Metadata struct{ Name, ResourceVersion string }
	}
	if json.Unmarshal(body, &object) == nil && object.Metadata.Name != "" {
		request.Name, request.ResourceVersion = object.Metadata.Name, object.Metadata.ResourceVersion
	}
	return err
}

// Intercept adds an interceptor until remove is called.
func (p *Proxy) Intercept(intercept Interceptor) (remove func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.interceptors = append(p.interceptors, &intercept)
	return func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.interceptors = slices.DeleteFunc(p.interceptors, func(other *Interceptor) bool { return other == &intercept })
	}
}

// Requests returns those that pass a test, once the writes in flight have ended. Watches are not recorded.
func (p *Proxy) Requests(keep func(*Request) bool) []Request {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var kept []Request
	for i := range p.requests {
		if keep(&p.requests[i]) {
			kept = append(kept, p.requests[i])
		}
	}
	return kept
}
