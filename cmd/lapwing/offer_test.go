package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func TestATerminalOffersTheProjectsTests(t *testing.T) {
	const run = "lapwing run --prompt Work. --agent-cmd 'touch done'"
	const advice = "For this project's own tests, pass --until 'make test'"
	for name, c := range map[string]struct {
		command, typed string
		wants          []string
	}{
		"yes":                {run, "\n", []string{"  make test", "[Y/n]", "succeeded (verified)", "exit 0"}},
		"verify":             {"touch done; lapwing verify", "y\n", []string{"[Y/n]", "Verdict: succeeded (verified)", "exit 0"}},
		"no":                 {run, "n\n", []string{"[Y/n]", advice, "exit 2"}},
		"Ctrl-D":             {run, "\x04", []string{"[Y/n]", advice, "exit 2"}},
		"a pipe":             {"yes | " + run, "", []string{advice, "exit 2"}},
		"captured":           {"out=$(" + run + ")", "", []string{advice, "exit 2"}},
		"JSON":               {run + " --json", "", []string{advice, "exit 2"}},
		"detached":           {run + " --detach", "", []string{advice, "exit 2"}},
		"no prompt":          {"lapwing run", "", []string{"no prompt", "exit 2"}},
		"a changed makefile": {"echo test: >Makefile; lapwing verify", "", []string{"a change to Makefile could choose its own", "exit 2"}},
		"a new manifest":     {"touch go.mod; lapwing verify", "", []string{"a change to go.mod could choose its own", "exit 2"}},
		"CI":                 {"CI=true " + run, "", []string{advice, "exit 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Programs(t, "make", "git")
			u := newUser(t)
			u.write("-- Makefile --\ntest:\n\ttest -f done\n")
			u.sh("git init -q; git add .; git commit -qm Begin")
			screen := u.terminal(c.command + "; echo exit $?")
			_, err := screen.WriteString(c.typed)
			must(t, err)
			shown, _ := io.ReadAll(screen) // a terminal ends with an error
			contains(t, string(shown), c.wants...)
			if c.typed == "" && strings.Contains(string(shown), "[Y/n]") {
				t.Errorf("it asked:\n%s", shown)
			}
		})
	}
}

func TestCtrlCAtTheOfferCancels(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("-- Makefile --\ntest:\n")
	screen := u.terminal("trap : INT; lapwing run --prompt Work. --agent-cmd true; echo exit $?")
	_, err := bufio.NewReader(screen).ReadString(']') // of [Y/n]
	must(t, err)
	_, err = screen.WriteString("\x03")
	must(t, err)
	shown, _ := io.ReadAll(screen) // a terminal ends with an error
	contains(t, string(shown), "exit 130")
}
