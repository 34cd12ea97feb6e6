package plugin

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// examples holds a comment and its arguments, in turn, for each command.
var examples = map[string][]string{
	"check": {"Which pools hand out stale sandboxes now?", "check -A"},
	"list":  {"Every pool in the settings", "list -A"},
	"status": {
		"Follow a rollout", "status my-pool -n agents",
		"In CI, wait for the edit that was just applied", "status my-pool --wait --detailed-exit-code",
	},
	"history": {"What has rolled out, and who let it?", "history my-pool -n agents"},
	"diff": {
		"What waits for approval, or why is a member stale?", "diff my-pool -n agents",
		"Compare two revisions", "diff my-pool rev-1 rev-2",
	},
	"claims": {
		"Who still runs an older revision?", "claims my-pool -n agents",
		"Who runs this image, for an auditor?", "claims -A --image example.com/agent:1.2 -o csv",
	},
	"images": {
		"Which images are in use?", "images -A",
		"Prove that nothing runs one, or would", "images -A --image agent:1.4 -o json > proof.json",
	},
	"evict":     {"End the outdated claims over an hour", "claims evict my-pool --outdated --within 1h"},
	"validate":  {"Check a file before you commit it", "validate -f moduleconfig.yaml"},
	"plan":      {"What would this file do to the cluster?", "plan -f moduleconfig.yaml"},
	"preflight": {"Boot a chart's template once: helm template . | ...", "preflight -n agents -f -"},
	"import": {
		"Write the settings for a pool that exists", "import my-pool -n agents > moduleconfig.yaml",
		"The same for every pool", "import -A > moduleconfig.yaml",
	},
	"undo": {
		"A bad revision has passed its checks", "undo my-pool -n agents",
		"For a managed pool, print the change for Git", "undo my-pool --to-revision rev-1 --dry-run",
	},
	"approve": {"Approve the revision that you have reviewed", "approve my-pool --revision rev-2"},
	"promote": {
		"Start a revision or restart that waits, and keep the pool full", "promote my-pool -n agents",
		"Also delete the old members at once", "promote my-pool -n agents --now",
	},
	"pause": {
		"Hold one pool", "pause my-pool -n agents",
		"Hold every pool over the weekend", `pause -A --reason "launch" --for 60h`,
	},
	"resume":  {"Let one team's pools go on", "resume -A -l team=search"},
	"abort":   {"Give up the revision that is rolling out", "abort my-pool -n agents"},
	"retry":   {"Try again once the cause is fixed", "retry my-pool -n agents"},
	"restart": {"Pick up a changed Secret in one team's pools", "restart -A -l team=search"},
}

// addHelp gives each command its examples, and hides kubectl's rarer flags, which would bury ours.
func addHelp(root *cobra.Command) {
	root.Long = root.Short + ".\nEvery command also takes the flags that `kubectl options` lists."
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "operator-namespace", "detailed-exit-code"}, flag.Name)
	})
	cobra.AddTemplateFunc("wrapped", func(flags *pflag.FlagSet) string { return flags.FlagUsagesWrapped(width) })
	edits := strings.NewReplacer(" information about a command", "",
		".LocalFlags.FlagUsages", "wrapped .LocalFlags", ".InheritedFlags.FlagUsages", "wrapped .InheritedFlags")
	root.SetUsageTemplate(edits.Replace(root.UsageTemplate()))
	for _, command := range Commands(root) {
		var blocks []string
		for pair := range slices.Chunk(examples[command.Name()], 2) {
			blocks = append(blocks, "  # "+pair[0]+"\n  kubectl sandbox-rollout "+pair[1])
		}
		command.Example = strings.Join(blocks, "\n\n")
	}
}

// Commands returns all those below one, each before its own.
func Commands(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		all = append(append(all, command), Commands(command)...)
	}
	return all
}
