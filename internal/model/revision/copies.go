package revision

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/checksum"
	"github.com/sandbox-rollout/sandbox-rollout/internal/model/tree"
)

// A copy is named after its original, as in app-config.pinned-3fa9c1e2d0. So a Sandbox shows by itself which original
// it reads, and whether the copy counts as that original: only a pinned one does not.
const (
	pinned  = ".pinned-"
	found   = ".found-"
	standby = ".standby-"
)

var copySuffix = regexp.MustCompile(`\.(pinned|found|standby)-([0-9a-f]{10})\b`)

// MaxCopiedName is the length of the longest name that leaves room for a copy's suffix.
const MaxCopiedName = validation.DNS1123SubdomainMaxLength - len(standby) - 10

// ConfigMapPin ties a reference to the copy of the data that has a checksum.
func ConfigMapPin(to Reference, data string, asFound bool) v1alpha1.Pin {
	suffix := pinned
	if asFound {
		suffix = found
	}
	return v1alpha1.Pin{Kind: to.Kind, Name: to.Name, Keys: to.Keys, To: to.Name + suffix + checksum.Short(data), AsFound: asFound}
}

// HasData reports whether a ConfigMap's pin is to the data that has a checksum.
func HasData(pin v1alpha1.Pin, data string) bool {
	return data != "" && strings.HasSuffix(pin.To, "-"+checksum.Short(data))
}

// SecretPin names the standby copy that a template has of a Secret.
func SecretPin(name, template string) v1alpha1.Pin {
	return v1alpha1.Pin{Kind: v1alpha1.KindSecret, Name: name, To: name + standby + checksum.Short(checksum.Of(template)), AsFound: true}
}

// Original is what a pin's copy is made from.
func Original(pin v1alpha1.Pin) Reference {
	return Reference{Kind: pin.Kind, Name: pin.Name, Keys: pin.Keys}
}

// Copy is the copy itself.
func Copy(pin v1alpha1.Pin) Reference { return Reference{Kind: pin.Kind, Name: pin.To, Keys: pin.Keys} }

// TeamsNames takes the copies' suffixes out of a text, such as a kubelet's message.
func TeamsNames(text string) string { return copySuffix.ReplaceAllString(text, "") }

// WithDataIDs rewrites the copies' names in a diff, so that two copies of one ConfigMap still differ.
func WithDataIDs(text string) string { return copySuffix.ReplaceAllString(text, "  # as of $2") }

// suffixOf returns that of a copy's name, or nothing.
func suffixOf(name string) string {
	if suffix := name[max(0, strings.LastIndexByte(name, '.')):]; suffix[0] == '.' && copySuffix.FindString(suffix) == suffix {
		return suffix
	}
	return ""
}

// countsAs returns the name of the original that a copy counts as, or else the name itself.
func countsAs(_, name string) string {
	if suffix := suffixOf(name); !strings.HasPrefix(suffix, pinned) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// CopiesIn lists the copies that the spec of a template or a Sandbox names, as Kind/name with a space between them.
func CopiesIn(spec tree.Map) string {
	var copies []string
	for _, m := range mentions(spec) {
		if suffixOf(m.name()) != "" {
			copies = append(copies, m.kind+"/"+m.name())
		}
	}
	slices.Sort(copies)
	return strings.Join(slices.Compact(copies), " ")
}
