package gitrepo

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"golang.org/x/net/proxy"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/outbound"
)

const (
	// TimeLimit bounds a clone with its push.
	TimeLimit = 2 * time.Minute
	// maxReferencesBytes bounds a server's list of its branches and tags, which is kept in memory.
	maxReferencesBytes = 32 << 20
	// boundedScheme names our dialer for SSH, which go-git takes only as a proxy's.
	boundedScheme = "bounded"
)

// go-git takes these only for the whole process.
func init() {
	// Azure DevOps serves no client without multi_ack. go-git lacks only its negotiation, and a first clone has none.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
	for _, scheme := range []string{"http", "https"} {
		client.InstallProtocol(scheme, githttp.NewClient(&http.Client{Transport: ofClone{}}))
	}
	proxy.RegisterDialerType(boundedScheme, func(*url.URL, proxy.Dialer) (proxy.Dialer, error) { return boundedDialer{}, nil })
}

// ofClone sends a request with the transport that its context has under this key.
type ofClone struct{}

func (ofClone) RoundTrip(request *http.Request) (*http.Response, error) {
	limited := outbound.Limited{Next: request.Context().Value(ofClone{}).(http.RoundTripper), MaxBytes: maxReferencesBytes}
	if strings.HasSuffix(request.URL.Path, "/git-upload-pack") {
		limited.MaxBytes += MaxCloneBytes
	}
	return limited.RoundTrip(request)
}

// boundedDialer gives a connection a deadline and a size, because SSH's handshake takes no context. It follows ALL_PROXY.
type boundedDialer struct{}

func (d boundedDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (boundedDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, TimeLimit)
	defer cancel()
	connection, err := proxy.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	err = connection.SetDeadline(time.Now().Add(TimeLimit))
	return bounded{connection, io.LimitReader(connection, MaxCloneBytes+maxReferencesBytes)}, err
}

type bounded struct {
	net.Conn
	reader io.Reader
}

func (b bounded) Read(into []byte) (int, error) { return b.reader.Read(into) }
