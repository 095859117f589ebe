package transcript

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/text"
)

const secret = `made-up-"quoted"-value`

var secrets = text.SecretsIn([]string{"MY_KEY=" + secret})

func TestNoPartOfASecretSurvivesACut(t *testing.T) {
	filler := strings.Repeat("x", 2*MaxText)
	for at := MaxText/2 - 70; at < MaxText/2; at++ {
		e := Entry{Text: filler[:at] + secret + filler + secret + filler[:at]}.Clean(secrets)
		if len(e.Text) > MaxText || !strings.Contains(e.Text, "bytes left out]") || strings.Contains(e.Text, "ma") || strings.Contains(e.Text, "ue") {
			t.Fatalf("at %d: %d bytes, %q", at, len(e.Text), strings.ReplaceAll(e.Text, "x", ""))
		}
	}
}

func TestACallHasItsSubjectAndItsOtherArguments(t *testing.T) {
	args := text.JSON(map[string]any{"file_path": "a.go", "edits": []any{map[string]any{"new": "key = " + secret}}, "limit": 10000000})
	want := Entry{Kind: ToolCall, Tool: "edit", Text: "a.go", Input: "new: key = [secret MY_KEY]\nlimit: 10000000"}
	if got := Call("edit", args).Clean(secrets); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestASecretIsStruckOutByItsShape(t *testing.T) {
	token := "ghp_" + strings.Repeat("a", 36)
	for given, want := range map[string]string{
		`curl -H "Authorization: Bearer made-up" x`: `curl -H "Authorization: Bearer [secret]" x`,
		"It is " + token + ".":                      "It is [secret].",
		"psql postgres://me:p@ss@db/x; ls a:b@c":    "psql postgres://me:[secret]@db/x; ls a:b@c",
		"TOKEN=$TOKEN password=" + secret:           "TOKEN=$TOKEN password=[secret MY_KEY]",
		"a\n" + keyLines + "\nb":                    "a\n[secret]\nb",
		"a\n" + keyLines[:40]:                       "a\n[secret]",
	} {
		if got := (Entry{Text: given, Input: given}).Clean(secrets); got.Text != want || got.Input != want {
			t.Errorf("%q: got %+v", given, got)
		}
	}
}

const keyLines = "-----BEGIN RSA PRIVATE" + " KEY-----\nmadeUp\nmadeUp\n-----END RSA PRIVATE KEY-----"

func TestAPrivateKeyThatComesALineAtATimeIsLeftOut(t *testing.T) {
	var store listStore
	r := NewRecorder(&store, nil)
	for line := range strings.SplitSeq("a\n"+keyLines+"\nb", "\n") {
		r.Add(Entry{Kind: Output, Text: line})
	}
	if err := r.Close(); err != nil || strings.Join(store.texts, " ") != "a [secret] b" {
		t.Errorf("got %q, %v", store.texts, err)
	}
}

type listStore struct{ texts []string }

func (*listStore) Close() {}

func (s *listStore) Append(items []json.RawMessage) error {
	for _, item := range items {
		var e Entry
		if err := json.Unmarshal(item, &e); err != nil {
			return err
		}
		s.texts = append(s.texts, e.Text)
	}
	return nil
}

func TestACallOnASecretFileKeepsOnlyItsName(t *testing.T) {
	for args, want := range map[string]string{
		`{"file_path": "apps/api/.env", "new_string": "A=hidden"}`:       "apps/api/.env",
		`{"pattern": "A=hidden", "path": "secrets.yaml"}`:                "… secrets.yaml",
		`{"command": "cat api/.env"}`:                                    "cat api/.env",
		`{"command": "echo A=hidden >>\"api/.env\""}`:                    "echo … api/.env",
		`{"command": "sh -c 'echo hidden >.env'"}`:                       "sh … .env",
		`{"command": "cat >tls.key <<E\nhidden\nE"}`:                     "cat … tls.key",
		`{"command": "*** Begin Patch\n*** Update File: .env\n+hidden"}`: "… .env",

		`{"file_path": ".env.example"}`:                     "",
		`{"command": "grep -e process.env -e credentials"}`: "",
		`{"command": "cat >a.py <<E\nreturn self.key\nE"}`:  "",
	} {
		call := Call("tool", []byte(args))
		got := call.Clean(nil)
		if call.OnSecretFile() != (want != "") || got.Text != cmp.Or(want, call.Text) || strings.Contains(got.Input, "hidden") {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}

// An attempt prints ten entries a second for a day, after enough to reach the limit at once.
func TestALongAttemptIsBoundedAndStaysWatchable(t *testing.T) {
	const day, step = 24 * 3600 * 1000, 100
	var l limiter
	var added, told, bytes int
	var last Entry
	store := func(items []json.RawMessage) {
		for _, item := range items {
			previous := last.At
			if err := json.Unmarshal(item, &last); err != nil || last.At-previous > day/pausesPerAge+step {
				t.Fatalf("after %d came %s: %v", previous, item, err)
			}
			bytes += len(item)
			count := 1
			if last.Kind == Gap {
				_, _ = fmt.Sscan(last.Text, &count)
			}
			told += count
		}
	}
	long := strings.Repeat("x", MaxText)
	for now := int64(0); now < day; now += step {
		l.add(Entry{At: now, Kind: Output, Text: long})
		added++
		store(l.take(now))
	}
	l.add(Entry{At: day, Kind: Words, Text: long})
	store(l.takeRest())
	if told != added+1 || bytes < MaxBytes || bytes > MaxBytes+2<<20 || last.Kind != Words || last.Text != long {
		t.Errorf("%d of %d entries are accounted for, in %d bytes, and the last has %d of %s", told, added+1, bytes, len(last.Text), last.Kind)
	}
}

type fullStore struct{ closed bool }

var errFull = errors.New("full")

func (*fullStore) Append([]json.RawMessage) error { return errFull }
func (s *fullStore) Close()                       { s.closed = true }

func TestAStoresFailureIsReported(t *testing.T) {
	var store fullStore
	r := NewRecorder(&store, nil)
	r.Add(Entry{Kind: Words, Text: "Hello."})
	if err := r.Close(); !errors.Is(err, errFull) || !store.closed {
		t.Errorf("got %v, and closed is %v", err, store.closed)
	}
}

// Whatever a call's arguments are, its entry is bounded, printable and without the secret.
func FuzzCall(f *testing.F) {
	f.Add([]byte(`{"command":"ls \u001b[2J","a":[[1e400,null],{"b":true}]}`))
	f.Add(text.JSON(map[string]any{"path": secret, secret: []string{secret}}))
	f.Add([]byte("\xff{"))
	f.Fuzz(func(t *testing.T, args []byte) {
		e := Call("tool", args).Clean(secrets)
		for _, s := range []string{e.Text, e.Input} {
			if len(s) > MaxText || !utf8.ValidString(s) || text.Printable(s) != s || strings.Contains(s, secret) {
				t.Errorf("%q", s)
			}
		}
	})
}
