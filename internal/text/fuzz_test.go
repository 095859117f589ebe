package text

import (
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// A duration that is accepted reads back as it is printed.
func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"7d", "1.5d", "1h30m", "1e9d", "NaNd", "-0x1p-2d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		d, err := ParseDuration(written)
		if again, _ := ParseDuration(d.String()); err == nil && (again != d || d < 0 && written[0] != '-') {
			t.Errorf("%v, and then %v", d, again)
		}
	})
}

// A file's text is the same in UTF-16 and with Windows line ends.
func FuzzDecode(f *testing.F) {
	f.Add("a\n\U0001F426\n")
	f.Fuzz(func(t *testing.T, source string) {
		plain, err := Decode([]byte(source), "f")
		if err != nil || strings.HasPrefix(plain, "\ufeff") {
			return
		}
		saved := []byte{0xff, 0xfe}
		for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(plain, "\n", "\r\n"))) {
			saved = append(saved, byte(unit), byte(unit>>8))
		}
		if got, err := Decode(saved, "f"); err != nil || got != plain || !utf8.ValidString(plain) {
			t.Errorf("%q, and then %q, %v", plain, got, err)
		}
	})
}

// A secret is struck wherever it stands, and OccurIn finds it in JSON too.
func FuzzSecrets(f *testing.F) {
	f.Add(`pa"ss\word<`, "before")
	f.Add("postgres://u:p%40ssword1@h/d", "")
	f.Fuzz(func(t *testing.T, value, around string) {
		secrets := SecretsIn([]string{"API_KEY=" + value})
		said := around + " " + value + " " + around
		if !utf8.ValidString(said) {
			return
		}
		if secrets.Strike(said) != said && !secrets.OccurIn(JSON(said)) {
			t.Errorf("%s holds a secret", JSON(said))
		}
		if len(value) >= MinSecret && !strings.ContainsAny(value, ":\n") && value == strings.TrimSpace(value) && secrets.Strike(value) != "[secret API_KEY]" {
			t.Errorf("it is struck as %q", secrets.Strike(value))
		}
	})
}

// Whatever surrounds a well-known key, it is struck out.
func FuzzStrikeKeys(f *testing.F) {
	f.Add("postgres://bob:", "@db -----BEGIN RSA PRIVATE KEY")
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "ghp_" + "Zq81madeUPmadeUPmadeUPmadeUPmade0123"
		if struck := StrikeKeys(before + " " + key + " " + after); strings.Contains(struck, key) && !strings.Contains(before+after, key) {
			t.Errorf("got %q", struck)
		}
	})
}
