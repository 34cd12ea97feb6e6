package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/revision"
)

// Config is what a revision.Reference finds in a ConfigMap or Secret. It has none of the data.
type Config struct {
	Read revision.Reference
	// Version is the resourceVersion. It is empty where the object does not exist.
	Version string
	// Data is a checksum of a ConfigMap's keys that are read. One that does not exist has that of no keys.
	Data string
	// Exempt is true for one that is not copied: it rotates by itself, or its annotation says so.
	Exempt bool
	// IsCopy is true for one that has our label, and CopiedVersion is the version of a standby copy's original.
	IsCopy        bool
	CopiedVersion string
	// Tracked is the HMAC for trackConfig, and Key identifies the key that made it. Both are empty without trackConfig.
	Tracked, Key string
	ReadAt       time.Time
}

// Exists reports whether there is such an object.
func (c Config) Exists() bool { return c.Version != "" }

// The marks of the certificate authorities that Kubernetes, Istio, OpenShift and trust-manager keep up to date in a namespace.
var (
	bundleNames = []string{"kube-root-ca.crt", "istio-ca-root-cert", "istio-ca-crl", "openshift-service-ca.crt"}
	bundleKeys  = []string{
		"config.openshift.io/inject-trusted-cabundle", "service.beta.openshift.io/inject-cabundle",
		"service.alpha.openshift.io/inject-cabundle", "trust.cert-manager.io/bundle",
	}
)

// ConfigOfConfigMap takes an empty object for one that does not exist.
func ConfigOfConfigMap(read revision.Reference, object *corev1.ConfigMap) Config {
	marked := func(key string) bool { return object.Labels[key]+object.Annotations[key] != "" }
	config := configOf(read, object)
	config.Data = checksum.Of(revision.Pick(read, object.Data), revision.Pick(read, object.BinaryData))
	config.Exempt = config.Exempt || metav1.GetControllerOf(object) != nil || marked(v1alpha1.AppliedAnnotation) ||
		slices.Contains(bundleNames, read.Name) || slices.ContainsFunc(bundleKeys, marked)
	return config
}

// ConfigOfSecret does so too.
func ConfigOfSecret(read revision.Reference, object *corev1.Secret) Config {
	config := configOf(read, object)
	// A token is void once its Secret is gone.
	config.Exempt = config.Exempt || object.Type == corev1.SecretTypeServiceAccountToken || object.Type == v1alpha1.LockSecretType
	return config
}

func configOf(read revision.Reference, object metav1.Object) Config {
	return Config{
		Read:          read,
		Version:       object.GetResourceVersion(),
		Exempt:        object.GetAnnotations()[v1alpha1.PinAnnotation] == "false" || len(read.Name) > revision.MaxCopiedName,
		IsCopy:        object.GetLabels()[v1alpha1.CopyLabel] != "",
		CopiedVersion: object.GetAnnotations()[v1alpha1.CopiedVersionAnnotation],
	}
}
