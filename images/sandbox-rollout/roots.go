package main

import (
	"crypto/x509"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// trustPublicAuthorities adds them to what the machine has. The image has no certificates of its own, and Go would
// otherwise trust a cluster's private ones, mounted at /etc/ssl/certs or named by SSL_CERT_DIR, in place of the public ones.
func trustPublicAuthorities() {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	x509.SetFallbackRoots(roots)
}
