#!/bin/sh
# Does one piece of work, in a sandbox of the revision $REVISION from the pool $POOL.
set -eu

# Prints the pool whose claims get our revision now, or nothing.
our_pool() {
	kubectl get secret "$POOL-lock" -o go-template='{{with .data}}
{{base64decode .servingRevision}} '"$POOL"'
{{base64decode .previewRevision}} {{base64decode .previewPool}}
{{base64decode .previousRevision}} {{base64decode .previousPool}}
{{end}}' | awk '$1 == ENVIRON["REVISION"] "" { print $2; exit }'
}

while :; do
	pool=$(our_pool)
	if [ -z "$pool" ]; then
		sleep 1
		continue
	fi
	claim=$(kubectl create -o name -f - <<-END
		{"apiVersion": "extensions.agents.x-k8s.io/v1beta1", "kind": "SandboxClaim",
		 "metadata": {"generateName": "work-"}, "spec": {"warmPoolRef": {"name": "$pool"}}}
	END
	)
	got=
	if kubectl wait "$claim" --for condition=Ready --timeout 2m >/dev/null; then
		sandbox=$(kubectl get "$claim" -o jsonpath='{.status.sandbox.name}')
		got=$(kubectl get sandbox "$sandbox" -o jsonpath='{.spec.podTemplate.spec.containers[0].env[?(@.name=="TEMPLATE_REVISION")].value}')
	fi
	# The switch may have come between reading the lock and claiming.
	[ "$got" = "$REVISION" ] && break
	kubectl delete "$claim" --wait=false >/dev/null
done

echo "working in $sandbox"
kubectl delete "$claim" --wait=false >/dev/null
