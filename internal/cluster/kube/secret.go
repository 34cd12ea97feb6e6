package kube

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Credentials are the data of a Secret for a server outside the cluster.
type Credentials map[string][]byte

// Credentials reads a Secret. An empty name gives none.
func (c *Client) Credentials(ctx context.Context, namespace, name string) (Credentials, error) {
	if name == "" {
		return nil, nil
	}
	var secret corev1.Secret
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no Secret %s/%s: create it, or correct secretName", namespace, name)
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, name, err)
	}
	return secret.Data, nil
}

// Text returns a value without the line break that `echo` leaves.
func (c Credentials) Text(key string) string { return strings.TrimSpace(string(c[key])) }
