package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadFlagsAreRefusedBeforeAnythingIsBuilt(t *testing.T) {
	for want, s := range map[string]shipment{
		"takes no prerelease":    {version: "v1.2.3-rc.1"},
		"must look like v1.2.3":  {version: "1.2.3"},
		"with no scheme or tag":  {version: "v1.2.3", registry: "https://example.com/modules"},
		"must be a host and a":   {version: "v1.2.3", registry: "example.com/modules -X main.x=y"},
		"make publish REGISTRY=": {version: "v1.2.3"},
		`CHANNEL "Stable" must`:  {version: "v1.2.3", registry: "example.com/modules/", channel: "Stable"},
	} {
		err := s.check("linux/amd64")
		if err == nil {
			err = s.publish()
		}
		assert.ErrorContains(t, err, want)
	}
	assert.NoDirExists(t, dist)
}
