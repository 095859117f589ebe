package agentcli

import (
	"crypto/x509"
	"slices"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine"
)

// caVariables name files of certificate authorities that agents trust, and that Go does not read by itself.
var caVariables = []string{"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE"}

// trustedRoots returns the system's certificate authorities and the user's own, since the gateway makes
// the TLS connections that the agent would have. roots is nil if the user has none.
func trustedRoots(run *machine.Environment, role machine.Role, caFiles []string) (roots *x509.CertPool, warnings []string) {
	paths := slices.Clone(caFiles)
	user := userEnv(run)
	for _, name := range caVariables {
		paths = append(paths, user.Get(name))
	}
	for _, path := range paths {
		if path == "" {
			continue
		}
		path = files.From(run.Dir, path)
		if run.RoleMayWrite(role, path) { // it could vouch for a server of its own, which would get the real key
			warnings = append(warnings, "The gateway does not trust the certificates in "+path+", since the agent can write there. If your provider needs them, move the file.")
			continue
		}
		if roots == nil {
			roots = systemRoots()
		}
		roots.AppendCertsFromPEM([]byte(readSmall(path)))
	}
	return roots, warnings
}

func systemRoots() *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return x509.NewCertPool()
	}
	return roots
}
