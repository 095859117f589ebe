package machine

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhichFilesHoldRealSecrets(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".env.example"), []byte("API_KEY=as-in-the-model\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, content string
		want          bool
	}{
		{"service-account.json", `{"private_key": "-----BEGIN PRIVATE KEY-----\nmade-up"}`, true},
		{"credentials.json", `{"installed":{"client_id":"a","client_secret":"made-up"}}`, true},
		{".npmrc", "//registry.test/:_authToken=made-up\n", true},
		{".env", "PORT=80\r\nDB_PASSWORD=made-up\r\n", true},
		{".env", "DATABASE_URL=postgres://app:made-up@localhost/dev\n", true},
		{".env", "STRIPE_SK=made0up0made0up0made0up\n", true},
		{".env.test", "KEY=sk-made-up-made-up-made-up\n", true},
		{".netrc", "machine example.com login me password made-up\n", true},
		{"master.key", "made-up\n", true},
		{".env", "\xff\xfeK\x00E\x00Y\x00=\x00m\x00a\x00d\x00e\x00-\x00u\x00p\x00", true},
		{".npmrc", "\xff\xfe_\x00a\x00u\x00t\x00h\x00=\x00x\x00", true},

		{".npmrc", "save-exact=true\n//registry.test/:_authToken=${NPM_TOKEN}\n", false},
		{".env", "API_KEY=as-in-the-model\nSECRET_KEY=change-me\nTOKEN=\nDB=postgres://postgres:postgres@db/app\n", false},
		{".env", "JWT_SECRET=supersecret\nDB_PASSWORD=my-password\n", false},
		{".env.test", "DB_PASSWORD=made-up\nKEY=sk_test_xxxxxxxxxxxx\n", false},
		{"secret.yaml", "kind: Secret\nstringData:\n  password: {{ .Values.password }}\n", false},
		{"prod.tfvars", "region = \"eu-west-1\"\n", false},
		{"ca.pem", "-----BEGIN CERTIFICATE-----\nbWFkZS11cA==\n", false},
	} {
		if got := holdsRealSecret(filepath.Join(dir, c.name), c.content); got != c.want {
			t.Errorf("%s with %q: got %t", c.name, c.content, got)
		}
	}
}
