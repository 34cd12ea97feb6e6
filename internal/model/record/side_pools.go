package record

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sandbox-rollout/sandbox-rollout/api/v1alpha1"
)

// Kept is the revision that a blue-green pool has switched from, and keeps in a side pool.
type Kept struct {
	Revision v1alpha1.Revision `json:"revision"`
	// Since is where keepPrevious counts from. It is nil until the rollout that replaced it has ended.
	Since *metav1.Time `json:"since,omitempty"`
}

// Offered is a side pool whose name the lock has given out.
type Offered struct {
	Name string `json:"name"`
	// Until is set once the lock no longer does. A claim may still be on its way before that time.
	Until *metav1.Time `json:"until,omitempty"`
}
