package codex

import "testing"

func TestACommandIsShownAsTheModelWroteIt(t *testing.T) {
	for reported, want := range map[string]string{
		`/bin/bash -c true`:                       `true`,
		`/bin/zsh -lc 'echo "$HOME" *'`:           `echo "$HOME" *`,
		`/bin/bash -c "echo 'a' \"b\\n\" "'$(c)'`: `echo 'a' "b\n" $(c)`,
		`python3 -c 'print(1)'`:                   `python3 -c 'print(1)'`,
		`/bin/bash -c 'cut off`:                   `/bin/bash -c 'cut off`,
	} {
		if got := withoutShell(reported); got != want {
			t.Errorf("%s is shown as %s, want %s", reported, got, want)
		}
	}
}
