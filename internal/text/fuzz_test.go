package text

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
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

// The hints skip no text that the patterns would change.
func FuzzKeyHints(f *testing.F) {
	for prefix := range strings.FieldsSeq("sk- sk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- AKIA eyJ0123456789.eyJ " +
		"password= passwd= PWD= secret= token= api-key= AccountKey= SharedAccessKey=") {
		f.Add(prefix + strings.Repeat("A1", 12))
	}
	f.Add("Authorization: Bearer a")
	f.Add("a://b:c@d")
	f.Add("-----BEGIN PRIVATE KEY")
	f.Fuzz(func(t *testing.T, s string) {
		if got, want := StrikeKeys(s), strikeKeys(s); got != want && !strings.Contains(s, "ſ") { // which patterns take for an s
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// A key is struck from JSON, and from JSON within that, and both can still be read.
func FuzzStrikeKeysInJSON(f *testing.F) {
	f.Add(`token=a"\`, "-----BEGIN PRIVATE KEY")
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "ghp_" + "Zq81madeUPmadeUPmadeUPmadeUPmade0123"
		arguments := JSON([]string{before + "\n" + key + "\n" + after, "kept"})
		struck := StrikeKeysInJSON(JSON([]string{string(arguments), "kept"}))
		var outer, inner [2]string
		if err := json.Unmarshal(struck, &outer); err != nil {
			t.Fatalf("got %s, %v", struck, err)
		}
		err := json.Unmarshal([]byte(outer[0]), &inner)
		if err != nil || outer[1] != "kept" || inner[1] != "kept" || strings.Contains(inner[0], key) && !strings.Contains(before+after, key) {
			t.Errorf("got %s, %v", struck, err)
		}
	})
}

// However a process's output is split into writes, it gives the same lines, and none has the secret.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n\r\nb\rc\x1b[2J", "\xff\n", uint8(1))
	f.Add(strings.Repeat("x", maxLine-5), "", uint8(200))
	const secret = "made-up-secret"
	secrets := SecretsIn([]string{"API_KEY=" + secret})
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		output := []byte(before + secret + after)
		read := func(size int) (all []string) {
			lines := &Lines{Secrets: secrets, Each: func(line string) { all = append(all, line) }}
			for piece := range slices.Chunk(output, size) {
				_, _ = lines.Write(piece)
			}
			lines.Flush()
			return all
		}
		if got, want := read(int(size)+1), read(len(output)); !slices.Equal(got, want) || strings.Contains(strings.Join(got, "\n"), secret) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// An escaped path matches itself, and not another.
func FuzzEscapeGlob(f *testing.F) {
	f.Add(`a[1]/{b,c}\*?`, "a1/b*x")
	f.Fuzz(func(t *testing.T, path, other string) {
		if !utf8.ValidString(path) || !utf8.ValidString(other) {
			return
		}
		for _, name := range []string{path, other} {
			if matches, err := doublestar.Match(EscapeGlob(path), name); err != nil || matches != (name == path) {
				t.Errorf("%q matches %q: %t, %v", EscapeGlob(path), name, matches, err)
			}
		}
	})
}
