package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func TestAPrivateAuthorityIsTrustedBesideThePublicOnes(t *testing.T) {
	server, dir := httptest.NewTLSServer(nil), t.TempDir()
	server.Close()
	private := server.Certificate()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Raw}), 0o600))
	t.Setenv("SSL_CERT_DIR", dir)
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "ca.crt"))
	trustPublicAuthorities()

	_, err := private.Verify(x509.VerifyOptions{})
	assert.NoError(t, err)
	for root := range bundle.Roots() {
		public, err := x509.ParseCertificate(root.Certificate)
		require.NoError(t, err)
		if root.Constraint == nil {
			_, err = public.Verify(x509.VerifyOptions{CurrentTime: public.NotBefore})
			require.NoError(t, err, public.Subject)
		}
	}
}
