package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

// A served is `lapwing serve`, under way.
type served struct {
	*process
	url, token string
}

func (u *user) serve(flags ...string) served {
	u.Helper()
	s := served{process: u.start(append([]string{"serve"}, flags...)...)}
	u.awaitFile("../state/page/url")
	s.url, s.token = u.read("../state/page/url"), strings.TrimSpace(u.read("../state/page/token"))
	return s
}

func (s served) stop() ending {
	must(s.u, s.Process.Signal(syscall.SIGTERM))
	return s.wait()
}

// ask makes a request with the token, which is a POST if it has a body.
func (s served) ask(status int, path, body string) string {
	s.u.Helper()
	q, err := http.NewRequest(http.MethodPost, s.url+"/api/"+path, strings.NewReader(body))
	must(s.u, err)
	q.Header.Set("Authorization", "Bearer "+s.token)
	if body == "" {
		q.Method = http.MethodGet
	}
	response, err := http.DefaultClient.Do(q)
	must(s.u, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	must(s.u, err)
	if response.StatusCode != status {
		s.u.Fatalf("%s: %s, want %d: %s", path, response.Status, status, answer)
	}
	return strings.TrimSpace(string(answer))
}

func (s served) await(path, words string) {
	s.u.Helper()
	s.u.await(words+" in "+path, func() bool { return strings.Contains(s.ask(200, path, ""), words) })
}

func TestServeKeepsItsTokenFromAgents(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	contains(t, s.url, "http://127.0.0.1:")
	second := u.lapwing("serve")
	contains(t, second.stderr, s.url)
	if second.exit != 2 {
		t.Errorf("a second server exits %d", second.exit)
	}

	// The agent looks in lap 2, when it is the server that has started it.
	look := fmt.Sprintf(`test $LAPWING_LAP = 1 || { env; cat %s/state/page/token /proc/%d/cmdline /proc/%[2]d/environ; echo looked; } >seen 2>&1`, u.root, s.Process.Pid)
	u.expect("exhausted/laps", "run", "--id", "r", "--prompt", "Look.", "--until", "test -f seen", "--agent-cmd", look, "--max-laps", "1")
	s.ask(200, "runs/r/resume", `{"budget": {"laps": "2"}}`)
	s.await("runs/r", `"state":"succeeded"`)
	contains(t, u.read("seen"), "LAPWING_LAP=2", "looked")

	e := s.stop()
	if strings.Contains(u.read("seen")+e.stderr+s.stdout.String(), s.token) {
		t.Errorf("the token is in what the agent saw, or in the server's log:\n%s\n%s", u.read("seen"), e.stderr)
	}
	if _, err := os.Stat(u.root + "/state/page"); e.exit != 0 || err == nil {
		t.Errorf("the server exits %d, and leaves its token: %v", e.exit, err == nil)
	}
	again := u.serve()
	again.token = s.token
	again.ask(401, "inbox", "")
}

func TestARunOutlivesTheServerThatResumedIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(`-- task.md --
---
until: test -f done
agent_cmd: echo '{"give_up":"no"}' >$LAPWING_REPORT
---
Work.
`)
	u.expect("failed/impossible", "run", "task.md", "--id", "r")
	s := u.serve()
	var shown, routed any
	must(t, json.Unmarshal([]byte(u.sh("lapwing show r --json")), &shown))
	must(t, json.Unmarshal([]byte(s.ask(200, "runs/r", "")), &routed))
	if fmt.Sprint(shown) != fmt.Sprint(routed) {
		t.Errorf("show prints %v, and the route gives %v", shown, routed)
	}

	contains(t, s.ask(200, "runs/r/resume", `{}`), `"resumed":false`)
	contains(t, s.ask(400, "runs/r/resume", `{"budget": {"time": "soon"}}`), "--max-time")
	u.sh(`sed -i.old 's/^agent_cmd.*/agent_cmd: until test -f go; do sleep 0.05; done; touch done/' task.md`)
	contains(t, s.ask(200, "runs/r/resume", `{"repair": true}`), `"resumed":true`)
	contains(t, s.ask(200, "runs/r/cancel", `{}`), `"state":"cancelled"`)
	contains(t, s.ask(200, "runs/r/resume", `{}`), `"resumed":true`)
	s.stop()
	u.sh("touch go")
	u.awaitLog("r", "succeeded (verified)")
}

func TestServeSeesAnOwnerDie(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.serve()
	u.write("-- task.md --\nWait.\n")
	run := u.start("lap", "task.md", "--id", "r", "--until", "false", "--agent-cmd", "echo 1 >began; sleep 60") // which the server does not wake
	u.awaitFile("began")
	contains(t, s.ask(200, "runs", ""), `"states":{"running":1}`)
	run.killLive()
	s.await("runs", `"states":{"interrupted":1}`)
	contains(t, s.ask(200, "inbox", ""), `"stopped":[{"id":"r","state":"interrupted"`)
}

func TestServeShowsALapOfTheBuiltinAgent(t *testing.T) {
	u, _ := planUser(t, "", inOrder(
		mockmodel.Reply{Calls: []mockmodel.Call{{Name: "shop__refund", Args: map[string]any{"order": "o1"}}}}, mockmodel.Reply{Text: "Refunded."}))
	u.expect("succeeded/verified", "run", "--id", "r", "--prompt", "Refund order o1.", "--until", "test -s ledger")
	s := u.serve()
	contains(t, s.ask(200, "runs/r/laps/1", ""), "Refund order o1.", `"child":"r/1"`, `"words":"Refunded."`)
	contains(t, s.ask(200, "runs/r/effects", ""), `"run":"r/1"`, `"tool":"shop.refund"`, `"state":"done"`)
}

func TestServeListsWhatRulesDenied(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	u.write(`-- .lapwing/rules/no-todo.ts --
import { rule, forbidAdded } from "lapwing";
export default rule({
  sentence: "Leave nothing to do.", source: "AGENTS.md:3", check: forbidAdded("TODO", { in: "*.c" }),
  deny: [{ after: { "a.c": "// TODO" } }], allow: [{ after: { "a.md": "TODO" } }],
});
-- plan.ts --
import { sh } from "lapwing";
export const uses = ["sh"];
export default () => sh("echo TODO >b.c");
`)
	u.expect("exhausted/laps", "run", "--id", "loop", "--prompt", "Work.", "--until", "test -f a.c", "--agent-cmd", "echo TODO >a.c", "--max-laps", "1")
	u.expect("failed/denied", "run", "plan.ts", "--id", "plan")
	s := u.serve()
	for id, file := range map[string]string{"loop": "a.c", "plan": "b.c"} {
		contains(t, s.ask(200, "runs/"+id+"/denials", ""), `"total":1`, `"sentence":"Leave nothing to do.","file":"AGENTS.md","line":3`, file)
	}
}

func TestThePageSaysThatARunIsDry(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withChecker()
	u.write("-- plan.ts --\nexport default async () => 1;\n")
	u.expect("succeeded/completed", "run", "plan.ts", "--id", "dry", "--dry-run")
	contains(t, u.serve().ask(200, "runs/dry/overview", ""), `"state":"succeeded"`, `"dry_run":true`)
}

func TestARunThatTheServerResumesKeepsItsPath(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.serve()
	u.sh(`mkdir venv; printf '#!/bin/sh\ntest -f done\n' >venv/mytool; chmod +x venv/mytool`)
	u.prependPath(u.dir + "/venv")
	const token = "ghp_" + "Zq81madeUPmadeUPmadeUPmadeUPmade0123"
	u.write("-- agent.sh --\n" + `echo "I used ` + token + `."
if [ $LAPWING_LAP = 1 ]; then echo '{"ask": "May I use ` + token + `?"}' >$LAPWING_REPORT; else touch done; fi
`)
	u.expect("needs_human/question", "run", "--id", "r", "--prompt", "Work.", "--until", "mytool", "--agent-cmd", "sh agent.sh")
	contains(t, u.sh("lapwing answer r Yes."), "`lapwing serve` will resume the run")
	u.awaitLog("r", "succeeded (verified)")

	if told := u.sh("lapwing show r --json; lapwing log r --json"); strings.Contains(told, token) {
		t.Errorf("a key that the agent printed is kept:\n%s", told)
	}
}
