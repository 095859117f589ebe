package machine

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestADotenvLosesItsSecretsAndNothingElse(t *testing.T) {
	for source, want := range map[string]string{
		"API_KEY=abc\n":                                              "API_KEY=\n",
		"export STRIPE_SK='hunter2' # live\n":                        "export STRIPE_SK=\n",
		"ODD = correct horse battery\n":                              "ODD = \n",
		"PGPASSWORD=word\ndbPassword=word\nJWTSECRET=word\n":         "PGPASSWORD=\ndbPassword=\nJWTSECRET=\n",
		"DB=root:made-up@tcp(db:3306)/app\n":                         "DB=\n",
		"PING=https://a.test/0f8fad5b-d9cb-469f-a165-70867728950e\n": "PING=\n",
		"DB_PW=word\nADMIN_PIN=1234\n":                               "DB_PW=\nADMIN_PIN=\n",
		"token: abcdef":                                              "token: \n",
		"# OLD_TOKEN=made-up\nA=1\n":                                 "# OLD_TOKEN=\nA=1\n",
		"# use 9f8e7d6c5b4a39281706\nA=1\n":                          "A=1\n",
		"PORT=1 # was 9f8e7d6c5b4a39281706\n":                        "PORT=1\n",
		"DB=\"postgres://me:pw@db.test/app\"\n":                      "DB=\"postgres://db.test/app\"\n",
		"DB_CONN=Server=db;Password=made-up;\n":                      "DB_CONN=\n",
		"HOOK=https://a.test/0123456789abcdefgh\n":                   "HOOK=\n",
		"AWS=/8sJk2made+up/9xYz0123456789\n":                         "AWS=\n",
		"PEM=\"-----BEGIN\nabc\n-----END\"\nA=1\n":                   "PEM=\nA=1\n",
		"KEY=a\r\nA=1\r\n":                                           "KEY=\nA=1\n",
		"\ufeffKEY=a\n# café\n":                                      "KEY=\n# café\n",
		"K=-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nMIIEvQIBADANBgkqhk1==\nA=1\n": "K=\nA=1\n",
	} {
		if got, _ := redactDotenv(source, ""); got != blankedNotice+want {
			t.Errorf("%q became %q, want %q", source, strings.TrimPrefix(got, blankedNotice), want)
		}
	}

	const harmless = "# Settings\r\n\r\nDEBUG=true\r\nMAX_TOKENS=4096\r\nAPI_KEY=\r\nexport APP_NAME=\"My great app\"\r\nRAILS_ENV=development\r\n" +
		"TIME_ZONE=Europe/Berlin\r\nCACHE_KEY_PREFIX=ct\r\nTOKEN_TTL=3600\r\nV1=${BASE_URL}/v1\r\nCRON=\"*/5 * * * *\"\r\n" +
		"API=http://localhost:8000/v1 # the mock\r\nMODEL=claude-sonnet-4-5-20250929\r\nDATA=./data/raw_2024\r\nURL=${HOST}:${PORT}\r\nsource_up\r\n# caf\xe9"
	if got, names := redactDotenv(harmless, ""); got != harmless || names != nil {
		t.Errorf("settings became %q, losing %q", got, names)
	}
}

func TestAValueThatTheExampleHasIsNoSecret(t *testing.T) {
	got, names := redactDotenv("SECRET_KEY='change me'\nAPI_KEY=mine\n# OLD_KEY=mine\n", "SECRET_KEY=change me\r\nAPI_KEY=yours\r\n")
	if got != blankedNotice+"SECRET_KEY='change me'\nAPI_KEY=\n# OLD_KEY=\n" || !slices.Equal(names, []string{"API_KEY"}) {
		t.Errorf("got %q, losing %q", got, names)
	}
}

func TestADotenvInUTF16(t *testing.T) {
	for mark, want := range map[unicode.BOMPolicy]string{unicode.UseBOM: blankedNotice + "KEY=\nA=1\n", unicode.IgnoreBOM: ""} {
		source, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String("KEY=made-up\r\nA=1\r\n")
		if got, _ := redactDotenv(source, ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("A=1\n# c\nexport B='x\ny'\n", "C=\"")
	f.Add("\xff\xfeA\x00=\x001\x00", "x") // UTF-8 after UTF-16
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "sk-madeup0123456789madeup0123"
		if got, _ := redactDotenv(before+"\nAPI_KEY="+secret+"\n"+after, ""); strings.Contains(got, secret) {
			t.Errorf("the secret is in %q", got)
		}
	})
}
