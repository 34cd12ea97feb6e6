// Package plugin is the kubectl plugin.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
	"github.com/sandbox-rollout/sandbox-rollout/internal/operator/version"
	"github.com/sandbox-rollout/sandbox-rollout/internal/plugin/trial"
)

const requestTimeout = 20 * time.Second

// plugin is one run of a command.
type plugin struct {
	genericiooptions.IOStreams
	kubeconfig        *genericclioptions.ConfigFlags
	operatorNamespace string
	format            string
	allNamespaces     bool
	files             []string
	detailedExitCode  bool
	// retryToken is one for the whole run, so that pools which share a template are not asked twice.
	retryToken func() string

	// These are set by connect.
	client    *kube.Client
	namespace string
}

// Run runs a command, and returns its exit code.
func Run(ctx context.Context, arguments []string, streams genericiooptions.IOStreams) int {
	p := newPlugin(streams)
	root := p.command()
	root.SetArgs(arguments)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		if errors.Is(err, trial.ErrLeftBehind) {
			p.note("error: %v", err)
		}
		return exitInterrupted
	}
	p.note("error: %s", explain(err))
	return exitCode(err, p.detailedExitCode)
}

// Command returns the tree of commands.
func Command(streams genericiooptions.IOStreams) *cobra.Command { return newPlugin(streams).command() }

func newPlugin(streams genericiooptions.IOStreams) *plugin {
	return &plugin{IOStreams: streams, kubeconfig: genericclioptions.NewConfigFlags(false), retryToken: sync.OnceValue(token)}
}

func (p *plugin) command() *cobra.Command {
	root := &cobra.Command{
		Use: "kubectl-sandbox_rollout", Short: "See and steer the rollouts of agent-sandbox warm pools",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sandbox-rollout"},
		Version:     version.String(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	flags := root.PersistentFlags()
	p.kubeconfig.AddFlags(flags)
	flags.StringVar(&p.operatorNamespace, "operator-namespace", "",
		"the operator's namespace, which has its lease and the followed images (default: the one that a status names)")
	flags.BoolVar(&p.detailedExitCode, "detailed-exit-code", false,
		"exit with 2 for findings, 3 failed, 4 timed out, 5 awaiting approval, 6 forbidden")
	root.AddCommand(p.listCommand(), p.statusCommand(), p.historyCommand(), p.diffCommand(), p.undoCommand(),
		p.checkCommand(), p.claimsCommand(), p.imagesCommand(), p.importCommand(), p.validateCommand(), p.planCommand(),
		p.preflightCommand(), p.pauseCommand(), p.resumeCommand())
	root.AddCommand(p.steeringCommands()...)
	addHelp(root)
	return root
}

func (p *plugin) connect() error {
	config, err := p.kubeconfig.ToRESTConfig()
	if err != nil {
		return err
	}
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	if p.namespace, _, err = p.kubeconfig.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	p.client, err = kube.New(config)
	return err
}

// scope is the namespace that a list is limited to, if any.
func (p *plugin) scope() client.InNamespace {
	if p.allNamespaces {
		return ""
	}
	return client.InNamespace(p.namespace)
}

// none says that a list is empty.
func (p *plugin) none(what string) string {
	if p.allNamespaces {
		return "Found no " + what + " in any namespace."
	}
	return "Found no " + what + " in namespace " + p.namespace + "; -A looks in every namespace."
}

// listingCommand is one that takes -A and -o, and no arguments.
func (p *plugin) listingCommand(use, short string, run func(context.Context) error) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: p.connected(func(ctx context.Context, _ []string) error {
		return run(ctx)
	})}
	p.takesAllNamespaces(command, "look in every namespace")
	return p.withOutput(command)
}

func (p *plugin) takesAllNamespaces(command *cobra.Command, usage string) {
	command.Flags().BoolVarP(&p.allNamespaces, "all-namespaces", "A", false, usage)
}

// connected makes the body of a command that needs the cluster.
func (p *plugin) connected(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, arguments []string) error {
		if err := p.connect(); err != nil {
			return err
		}
		return run(cmd.Context(), arguments)
	}
}

// poolCommand is one whose first argument is a pool. It may take as many more as its usage shows.
func (p *plugin) poolCommand(use, short string, run func(context.Context, types.NamespacedName, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: p.completePools,
		Args: func(cmd *cobra.Command, arguments []string) error {
			if len(arguments) == 0 || len(arguments) >= len(strings.Fields(use)) {
				return fmt.Errorf("the usage is: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: p.connected(func(ctx context.Context, arguments []string) error {
			return run(ctx, p.poolNamed(arguments[0]), arguments[1:])
		}),
	}
}

// poolNamed takes a name, or namespace/name as messages and `after` spell it.
func (p *plugin) poolNamed(argument string) types.NamespacedName {
	if namespace, name, ok := strings.Cut(argument, "/"); ok {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Namespace: p.namespace, Name: argument}
}

func (p *plugin) completePools(cmd *cobra.Command, arguments []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	var list v1alpha1.PoolRolloutList
	// A shell has nowhere to show an error.
	if err := p.connect(); err == nil && len(arguments) == 0 {
		_ = p.client.List(cmd.Context(), &list, p.scope())
	}
	for _, rollout := range list.Items {
		if strings.HasPrefix(rollout.Name, prefix) {
			names = append(names, rollout.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
