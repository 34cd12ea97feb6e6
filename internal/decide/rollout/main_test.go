package rollout

import (
	"flag"
	"log"
	"testing"
)

// TestMain makes a plain run the same each time. -rapid.seed=0, as `make soak` passes, draws a new seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.steps": "100"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
