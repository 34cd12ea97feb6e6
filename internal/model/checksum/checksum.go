// Package checksum gives values short, stable identities.
package checksum

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Of returns 32 hex digits for the JSON form of its arguments. Checksums are
// stored in clusters, so neither this function nor what callers pass may change.
func Of(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(fmt.Sprintf("checksum of a value that has no JSON form: %v", err))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Short cuts a checksum to the length that people see.
func Short(sum string) string {
	return sum[:min(len(sum), 10)]
}

// Name joins a prefix and a checksum into an object name that also fits in a label.
func Name(prefix, infix, sum string) string {
	suffix := "-" + infix + Short(Of(prefix, sum))
	prefix = prefix[:min(len(prefix), 52-len(suffix))]
	return strings.ReplaceAll(prefix+suffix, ".", "-")
}
