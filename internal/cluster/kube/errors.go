package kube

import (
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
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
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// LacksRight tells RBAC's refusal from admission's.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "is forbidden: User ")
}
