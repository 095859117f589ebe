package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// BenchmarkHook sets one pre-tool hook, from the start of its process to its exit
// and with 50 rules, against `node -e 0`: as the relay of a CLI that Lapwing
// started, in a session that hosts a loop, and in one that has no run, with its
// hook server and without.
func BenchmarkHook(b *testing.B) {
	u := newUser(b)
	u.write(counting + pushRule)
	for i := range 49 {
		check := []string{`forbidCommand("tool%d --force")`, `forbidPaths("dir%d")`, `forbidAdded(/word%d/)`}[i%3]
		u.write(ruleFile(fmt.Sprint("r", i), "Do not.", fmt.Sprintf(check, i)))
	}
	program := u.root + "/lapwing" // the test's own binary starts more slowly
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	u.session("held").types("/lapwing task.md --id r")

	u.session("free")

	forms := []struct {
		name, session string
		args          []string
	}{
		{"node", "", []string{"node", "-e", "0"}},
		{"relay", "held", []string{program, relay.Subcommand, loop.Socket(u.root+"/state", "r"), "1m"}},
		{"hosted", "held", []string{program, "hook", "answer", "claude", "--within", "1m"}},
		{"alone", "free", []string{program, "hook", "answer", "claude", "--within", "1m"}},
		{"cold", "cold", []string{program, "hook", "answer", "claude"}},
	}
	times := map[string][]float64{}
	for n := 0; b.Loop(); n++ {
		for _, form := range forms {
			c := u.command(form.args...)
			c.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":%q,"cwd":%q,"tool_name":"Bash","tool_input":{"command":"make t%d && git push"}}`, form.session, u.dir, n))
			times[form.name] = append(times[form.name], testenv.Millis(func() {
				if out, err := c.Output(); err != nil || form.session != "" && !strings.Contains(string(out), "Never push.") {
					b.Fatal(form.name, err, string(out))
				}
			}))
		}
	}
	node := testenv.Median(times["node"])
	b.ReportMetric(node, "ms/node")
	for _, form := range forms[1:] {
		b.ReportMetric(testenv.Median(times[form.name])/node, "x-node/"+form.name)
	}
}
