package text

import (
	"strings"
	"testing"
)

func TestAPrivateKeyIsStruckAndWhatFollowsIsKept(t *testing.T) {
	const begin, end = "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END RSA PRIVATE KEY-----"
	line := strings.Repeat("made+Up/", 8)
	for given, want := range map[string]string{
		"a " + begin + "\n" + line + "\n" + line + "\nmadeUp==\n" + end + " b":                     "a [secret] b",
		`"` + begin + `\n` + line + `\nmadeUp==\n` + end + `\n", "b": 1`:                           `"[secret]\n", "b": 1`,
		"1\t" + begin + "\n2\tProc-Type: 4,ENCRYPTED\n3\tDEK-Info: DES-EDE3-CBC,00\n4\n5\t" + line: "1\t[secret]",
		begin + "\n" + line + "\nmadeUp":                                                           "[secret]",
		begin + "\n" + line + "\n(cut)\nFAIL: TestKey":                                             "[secret]\n(cut)\nFAIL: TestKey",
		"It accepts `" + begin + "` too.\nVERDICT: sound":                                          "It accepts `[secret]` too.\nVERDICT: sound",
	} {
		if got := StrikeKeys(given); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
}
