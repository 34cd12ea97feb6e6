package install

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/sandbox-rollout/sandbox-rollout/internal/cluster/kube"
)

// NoticeMonitoring calls arrived whenever the cluster begins to serve a kind of Prometheus Operator's, so that
// the chart can render our alerts. It returns when the context ends.
func NoticeMonitoring(ctx context.Context, clientset kubernetes.Interface, arrived func()) {
	known := sets.New[string]()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, keepInterval)
		defer cancel()
		var list metav1.APIResourceList
		err := clientset.Discovery().RESTClient().Get().AbsPath("/apis/monitoring.coreos.com/v1").Do(ctx).Into(&list)
		if kube.Absent(err) {
			known.Clear()
		}
		if err != nil {
			return
		}
		served := sets.New[string]()
		for _, resource := range list.APIResources {
			served.Insert(resource.Kind)
		}
		if !known.IsSuperset(served) {
			arrived()
		}
		known = served
	}, keepInterval)
}
