package loop

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/text"
)

// Any title gives a Conventional Commit with a subject of one line, and the body as it was.
func FuzzCommitSubject(f *testing.F) {
	f.Add("Fix **the** **kwargs bug (after T1).")
	f.Fuzz(func(t *testing.T, title string) {
		subject := text.OneLine(withoutListMarkup(title), messageWidth)
		if subject == "" {
			t.Skip()
		}
		message := inProjectStyle(subject+"\n\nThe body.", []string{"fix: a"})
		first, body, _ := strings.Cut(message, "\n")
		if !conventionalSubject.MatchString(first) || body != "\nThe body." || !utf8.ValidString(message) {
			t.Errorf("got %q", message)
		}
	})
}
