package plugin

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/moduleconfig"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/manifest"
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

func (p *plugin) readModuleConfigs(files []string) ([]manifest.Object, error) {
	if len(files) == 0 {
		return nil, errors.New("name a file with -f, or standard input with -f -")
	}
	objects, err := p.readFiles(files)
	configs := slices.DeleteFunc(objects, func(o manifest.Object) bool { return !isModuleConfig(o) })
	if len(configs) == 0 && err == nil {
		err = fmt.Errorf("found no ModuleConfig named %s in %s: the operator reads no other", v1alpha1.ModuleName, strings.Join(files, ", "))
	}
	return configs, err
}

func isModuleConfig(o manifest.Object) bool {
	return o.GetKind() == moduleconfig.Kind.Kind && o.GetName() == v1alpha1.ModuleName
}
