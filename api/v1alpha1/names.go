package v1alpha1

// ModuleName names the module, its ModuleConfig, its Helm release and its field manager.
const ModuleName = "sandbox-rollout"

// DefaultNamespace is where the module keeps its own objects.
const DefaultNamespace = "d8-sandbox-rollout"

// The lock.
const (
	// LockedAnnotation is "true" on a locked Secret, and absent otherwise.
	LockedAnnotation = "sandbox.deckhouse.io/locked"
	// LockLabel marks a Secret as a lock. Its value is LockOwn or LockShared.
	LockLabel = "sandbox.deckhouse.io/lock"
	// LockOwn is a Secret that the module made.
	LockOwn = "own"
	// LockShared is a user's Secret, named by lock.secretName.
	LockShared = "shared"
	// LockPoolsAnnotation holds, as JSON, the state of each pool that uses a user's Secret.
	LockPoolsAnnotation = "sandbox.deckhouse.io/pools"
	// LockSecretType is the type of a Secret that the module made.
	LockSecretType = "sandbox.deckhouse.io/lock" //nolint:gosec // A type's name, not a credential.

	// LockKeyLocked is "true" or "false" in a lock's data.
	LockKeyLocked = "locked"
	// LockKeyRevision is the last revision that the lock opened at.
	LockKeyRevision = "revision"
	// LockKeyTargetRevision is the revision that the pool is due to be on.
	LockKeyTargetRevision = "targetRevision"
	// LockKeyServingRevision is the one revision that every claim gets now. It is empty while the members are mixed or unknown.
	LockKeyServingRevision = "servingRevision"
	// LockKeyPreviewPool names the SandboxWarmPool with blue-green's full set before the switch.
	LockKeyPreviewPool = "previewPool"
	// LockKeyPreviewRevision is what a claim on that gets.
	LockKeyPreviewRevision = "previewRevision"
	// LockKeyPreviousPool names the one with the old set after the switch.
	LockKeyPreviousPool = "previousPool"
	// LockKeyPreviousRevision is what a claim on that gets.
	LockKeyPreviousRevision = "previousRevision"
)

// Templates, pools and sandboxes.
const (
	// RevisionAnnotation names the revision of a SandboxTemplate.
	RevisionAnnotation = "sandbox.deckhouse.io/revision"
	// RevisionVariable is the environment variable that tells a sandbox its revision.
	RevisionVariable = "TEMPLATE_REVISION"
	// DigestAnnotation records what the module wrote to a template, which tells its writes from edits by hand.
	DigestAnnotation = "sandbox.deckhouse.io/digest"

	// RoleLabel says what a template or pool is to the module.
	RoleLabel = "sandbox.deckhouse.io/role"
	// RoleManaged is a template or pool applied from the settings.
	RoleManaged = "managed"
	// RoleGuarded is the live copy of a guarded pool's template.
	RoleGuarded = "guarded"
	// SourceAnnotation guards a SandboxWarmPool. It names the template that its team edits.
	SourceAnnotation = "sandbox.deckhouse.io/source-template"
	// CopyOfAnnotation names that template on its live copy.
	CopyOfAnnotation = "sandbox.deckhouse.io/copy-of"
	// RoleRetired is a template that is deleted once nothing uses it.
	RoleRetired = "retired"
	// RolePreflight is a throwaway template or pool, a canary's included.
	RolePreflight = "preflight"
	// RoleBlueGreen is a side pool that holds a full set of one revision, or its template.
	RoleBlueGreen = "blue-green"

	// PoolAnnotation names the pool that an object of ours belongs to.
	PoolAnnotation = "sandbox.deckhouse.io/pool"
	// SetAsideValue replaces the value of agent-sandbox's pool label on a member that is set aside.
	SetAsideValue = "set-aside"
	// CanaryValue replaces it on a member of the revision that is on trial.
	CanaryValue = "canary"
	// LentFinalizer keeps a deleted member's slot empty while a preflight uses its quota.
	LentFinalizer = "sandbox.deckhouse.io/lent"
	// OutdatedLabel is on a SandboxClaim whose sandbox runs an older revision. Its value is the ID of the current one.
	OutdatedLabel = "sandbox.deckhouse.io/outdated"
	// NudgeAnnotation changes to make agent-sandbox retry a Pod that a quota refused.
	NudgeAnnotation = "sandbox.deckhouse.io/quota"
)

// Pins and copies.
const (
	// PinAnnotation is "false" on a ConfigMap or Secret that the module makes no copy of.
	PinAnnotation = "sandbox.deckhouse.io/pin"
	// PinsAnnotation holds, as JSON, the pins that a template was written with.
	PinsAnnotation = "sandbox.deckhouse.io/pins"
	// CopyLabel marks the module's copy of a ConfigMap or Secret.
	CopyLabel = "sandbox.deckhouse.io/copy"
	// CopiedVersionAnnotation holds the resourceVersion of the Secret that a standby copy was made from.
	CopiedVersionAnnotation = "sandbox.deckhouse.io/copied-version"
)

// PoolRollouts, steps and the history.
const (
	// StepLabel holds the ID of the step that a Job, its Pods or an AnalysisRun belong to.
	StepLabel = "sandbox.deckhouse.io/step"
	// ContentLabel holds the ID of the content in a ControllerRevision.
	ContentLabel = "sandbox.deckhouse.io/content"
	// RecordLabel marks the ControllerRevision that holds a pool's record.
	RecordLabel = "sandbox.deckhouse.io/record"
	// RecordAnnotation holds that record as JSON. A ControllerRevision's data cannot be changed.
	RecordAnnotation = "sandbox.deckhouse.io/record"
	// GateLabel selects the PoolRollouts that the claim gate consults.
	GateLabel = "sandbox.deckhouse.io/block-claims"
)

// Registries, Git and shards.
const (
	// ImagesName is the ConfigMap in the module's namespace that holds what `image.follow` has found.
	ImagesName = "sandbox-rollout-images"
	// AuthorizedPoolsAnnotation lists, on an Argo CD Application, the pools that may write it: namespace/name, with commas between.
	AuthorizedPoolsAnnotation = "sandbox.deckhouse.io/authorized-pools"
	// AppliedAnnotation names the pool whose `apply` step has made an object.
	AppliedAnnotation = "sandbox.deckhouse.io/applied-for"
	// ShardLabel names the shard that is to serve a namespace. A shard's Deployment and Pods have it too.
	ShardLabel = "sandbox.deckhouse.io/shard"
	// ShardsName is the ConfigMap in the module's namespace that says who serves what.
	ShardsName = "sandbox-rollout-shards"
)

// ModuleLabels returns the labels of everything that the module creates, plus the given pairs.
// `heritage: deckhouse` is not among them: Deckhouse would refuse everyone else's writes to the object.
func ModuleLabels(pairs ...string) map[string]string {
	labels := map[string]string{"module": ModuleName}
	for i := 0; i+1 < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	return labels
}
