package plugin

import (
	"errors"
	"os"

	"github.com/sandbox-rollout/sandbox-rollout/internal/manifest"
)

func (p *plugin) readFiles(files []string) (all []manifest.Object, err error) {
	for _, name := range files {
		var objects []manifest.Object
		var file *os.File
		if name == "-" {
			objects, err = manifest.Read("stdin", p.In)
		} else if file, err = os.Open(name); err == nil { //nolint:gosec // The user names it.
			objects, err = manifest.Read(name, file)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}
