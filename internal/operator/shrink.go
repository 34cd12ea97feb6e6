package operator

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/snapshot"
)

// shrinker hands the runtime's informers rows in place of objects.
//
// They keep whatever they are given, and the runtime offers no transform. Its
// client is made from a kubeconfig, though, and a kubeconfig's auth provider may
// wrap the transport. So the lists and watches are rewritten as they stream in.
type shrinker struct{ real http.RoundTripper }

func writeShrinkingKubeconfig(file string, config *rest.Config) error {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	const name = v1alpha1.ModuleName
	err = rest.RegisterAuthProviderPlugin(name, func(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
		return shrinker{transport}, nil
	})
	// The file holds no credentials: the real transport has them.
	return errors.Join(err, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server.String()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {AuthProvider: &clientcmdapi.AuthProviderConfig{Name: name}}},
	}, file))
}

func (s shrinker) WrapTransport(http.RoundTripper) http.RoundTripper { return s }

func (s shrinker) Login() error { return nil }

func (s shrinker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.real.RoundTrip(request)
	kind, shrinks := kindAt(request.URL.Path)
	if err != nil || !shrinks || request.Method != http.MethodGet || response.StatusCode != http.StatusOK ||
		response.Header.Get("Content-Type") != "application/json" || strings.Contains(request.Header.Get("Accept"), "as=") {
		return response, err
	}
	rewrite := shrinkList
	if request.URL.Query().Get("watch") == "true" {
		rewrite = shrinkEvents
	}
	body := response.Body
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(rewrite(json.NewDecoder(body), writer, kind)) }()
	response.Body, response.ContentLength = bothClosed{reader, body}, -1
	response.Header.Del("Content-Length")
	return response, nil
}

type bothClosed struct {
	*io.PipeReader
	source io.Closer
}

func (b bothClosed) Close() error { return errors.Join(b.PipeReader.Close(), b.source.Close()) }

// kindAt returns the kind that a path lists over all namespaces.
func kindAt(urlPath string) (schema.GroupVersionKind, bool) {
	for _, binding := range snapshot.Shrinkable {
		if strings.HasSuffix(urlPath, "/"+path.Join(binding.Kind.GroupVersion().String(), binding.Resource)) {
			return binding.Kind, true
		}
	}
	return schema.GroupVersionKind{}, false
}

func shrinkObject(text json.RawMessage, kind schema.GroupVersionKind) (json.RawMessage, error) {
	object := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(text, &object.Object); err != nil {
		return nil, err
	}
	// The items of a built-in kind's list do not say what they are.
	object.SetGroupVersionKind(kind)
	return json.Marshal(snapshot.Shrink(object))
}

func shrinkEvents(decoder *json.Decoder, to io.Writer, kind schema.GroupVersionKind) error {
	for encoder := json.NewEncoder(to); ; {
		var event struct {
			Type   string          `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		err := decoder.Decode(&event)
		if err == nil && event.Type != "ERROR" && event.Type != "BOOKMARK" {
			event.Object, err = shrinkObject(event.Object, kind)
		}
		if err == nil {
			err = encoder.Encode(event)
		}
		if err != nil {
			return err
		}
	}
}

// shrinkList holds one whole item at a time.
func shrinkList(decoder *json.Decoder, to io.Writer, kind schema.GroupVersionKind) error {
	list := map[string]any{}
	items := []json.RawMessage{}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if key != "items" {
			if err := decoder.Decode(&value); err != nil {
				return err
			}
			list[key.(string)] = value
			continue
		}
		if open, err := decoder.Token(); err != nil {
			return err
		} else if open == nil {
			continue
		}
		for decoder.More() {
			if err = decoder.Decode(&value); err == nil {
				value, err = shrinkObject(value, kind)
			}
			if err != nil {
				return err
			}
			items, value = append(items, value), nil
		}
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	// A list that was cut short must not pass for a shorter one.
	if _, err := decoder.Token(); err != nil {
		return errors.Join(io.ErrUnexpectedEOF, err)
	}
	list["items"] = items
	return json.NewEncoder(to).Encode(list)
}
