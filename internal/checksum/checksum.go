// Package checksum gives values short, stable identities.
package checksum

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/fnv"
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

// Spread maps text evenly onto 32 bits, the same in every run, to give each object a time of its own.
func Spread(text string) uint32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum32()
}

// Short cuts a checksum to the length that people see.
func Short(sum string) string {
	return sum[:min(len(sum), 10)]
}

// Name joins a prefix and a checksum into an object name that also fits in a label.
func Name(prefix, infix, sum string) string {
	suffix := "-" + infix + Short(Of(prefix, sum))
	prefix = prefix[:min(len(prefix), 52-len(suffix))]
	name := []byte(prefix + suffix)
	for i, c := range name {
		if c == '.' {
			name[i] = '-'
		}
	}
	return string(name)
}
