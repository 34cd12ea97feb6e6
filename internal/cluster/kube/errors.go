package kube

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Absent reports whether an error says that the object, or its whole kind, does not exist.
func Absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// ErrChanged says that an object is no longer as it was observed.
var ErrChanged = errors.New("the object has changed since it was observed")

// Raced reports whether an error only calls for deciding again, as when someone else was quicker.
func Raced(err error) bool {
	return errors.Is(err, ErrChanged) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Refused reports whether the API server objects to a request's content, so that sending it again is pointless.
func Refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// LacksRight tells RBAC's refusal from admission's.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "is forbidden: User ")
}

// MissingCRD words the lack of one of agent-sandbox's CRDs.
func MissingCRD(kind schema.GroupVersionKind) string {
	return fmt.Sprintf("the CRD for %s (%s) is missing: install agent-sandbox with its extensions", kind.Kind, kind.GroupVersion())
}

// WhyAbsent words the lack of one of agent-sandbox's kinds, which may be there in another version.
func (c *Client) WhyAbsent(kind schema.GroupVersionKind) string {
	mappings, _ := c.RESTMapper().RESTMappings(kind.GroupKind()) // No mapping is the other answer.
	var versions []string
	for _, mapping := range mappings {
		if version := mapping.GroupVersionKind.Version; version != kind.Version {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return MissingCRD(kind)
	}
	return fmt.Sprintf("agent-sandbox serves %s only as %s, and %s is needed: install agent-sandbox v0.5.0 or later",
		kind.Kind, strings.Join(versions, ", "), kind.Version)
}
