package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	secretNames = []string{
		".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars",
		"*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx",
		"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
		".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".dockercfg", ".s3cfg",
		".git-credentials", ".vault-token", "kubeconfig", "credentials", ".credentials", ".secrets",
		"*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.backup",
		"service-account*.json", "service_account*.json", // as YAML, it is a Kubernetes manifest
	}
	// These name a secret only as data: credentials.go is source code.
	secretStems    = []string{"*credentials", "secret", "secrets", ".secrets", "client_secret*"}
	dataExtensions = []string{".json", ".yaml", ".yml", ".toml", ".ini", ".xml", ".csv", ".txt", ".properties"}

	secretPaths   = []string{"/.ssh/", "/.gnupg/", "/.aws/", "/.kube/config/", "/.docker/config.json/"}
	harmlessWords = []string{"example", "sample", "template", "tmpl", "dist", "defaults", "pub"}
)

// IsSecret reports whether a file's path suggests that it holds credentials.
// Such files are kept in snapshots but stay out of diffs and prompts.
func IsSecret(file string) bool {
	file = strings.ToLower(file)
	name := path.Base(file)
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	if slices.Contains(harmlessWords, strings.TrimPrefix(ext, ".")) || ext == ".env" && slices.Contains(harmlessWords, stem) {
		return false
	}
	return files.MatchesAny(secretNames, name) ||
		slices.Contains(dataExtensions, ext) && files.MatchesAny(secretStems, stem) ||
		slices.ContainsFunc(secretPaths, func(part string) bool { return strings.Contains("/"+file+"/", part) })
}

var (
	testFolder = lazy.Regexp(`(?i)/(tests?|testdata|fixtures?|__tests__|spec|e2e)/`)
	// keyEndings are those of the keys that openssl and keytool generate.
	keyEndings = []string{".pem", ".key", ".p12", ".pfx", ".jks", ".keystore"}
)

// InTestFolder reports whether a path within a project is in a folder whose keys are made for tests, and often by them.
func InTestFolder(file string) bool { return testFolder().MatchString("/" + file) }

// isKeyFixture reports whether a file is such a key. Tests need it, so it is work like any other unless git ignores it.
func isKeyFixture(file string) bool {
	return InTestFolder(file) && slices.Contains(keyEndings, path.Ext(file))
}
