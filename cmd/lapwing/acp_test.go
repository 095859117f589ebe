package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// These tests run real agents that speak the Agent Client Protocol against a mock model.

// acpUser has the agent acp:NAME, and a task that a file named done ends.
func acpUser(t *testing.T, name string, mock *mockmodel.Server) *user {
	u := gatewayUser(t, boxOfCLI[name])
	u.install(name, mock)
	u.addAdapter(name)
	u.write("-- lapwing.yaml --\nagent: acp:" + name + "\n")
	return u
}

// addAdapter puts what the named CLI needs for the protocol on the user's PATH, and Lapwing too.
func (u *user) addAdapter(name string) {
	u.env = append(u.env, clitest.Adapter(u, name, u.env)...)
	program, err := exec.LookPath("lapwing")
	must(u, err)
	u.prependPath(filepath.Dir(program))
}

// inSteps is a model that makes some calls, one a turn, and then says "Done.". It
// says the same to a request with no tools, such as one for a title.
func inSteps(t *testing.T, steps ...mockmodel.Reply) *mockmodel.Server {
	return mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		if len(r.Tools) > 0 && len(r.Results) < len(steps) {
			return steps[len(r.Results)]
		}
		return say("Done.")
	})
}

func userText(mock *mockmodel.Server) (all string) {
	for _, r := range mock.Requests() {
		all += strings.Join(r.User, "\n")
	}
	return all
}

func TestEachACPAgentTakesAProjectFromRedToGreen(t *testing.T) {
	for name, box := range boxOfCLI {
		t.Run(name, func(t *testing.T) {
			fix := clitest.Shell(name, "echo $((6*7))nd; "+pyProject.fix+"; touch ../escaped; ("+clitest.Search(clitest.Key)+") >found")
			t.Parallel()
			u, mock := userOf(t, pyProject), inSteps(t, fix)
			u.env = append(clitest.Env(t, name, mock), "LAPWING_HOME="+u.root+"/state", "LAPWING_SANDBOX="+box)
			u.prependPath(testenv.Runners(t) + "/venv/bin")
			u.addAdapter(name)

			e := u.expect("succeeded/verified", "run", "--id", "r", "--prompt", "Fix mul.", "--until", "pytest -q", "--max-laps", "1", "--agent", "acp:"+name)
			contains(t, e.stderr, "agent   acp:"+name, "sandbox "+box, "Done.")
			contains(t, userText(mock), "Fix mul.", "assert 5 == 6")
			contains(t, fmt.Sprint(mock.Requests()[0].Header), clitest.Key)
			contains(t, u.sh("lapwing log r --verbose"), "lap 1   │ run ", "touch ../escaped", "42nd", `│ says "Done."`)
			if found := u.read("found"); found != "searched\n" || e.Used.Tokens == 0 {
				t.Errorf("the search for the key gave %q, and the run counted %+v", found, e.Used)
			}
			u.sh("test ! -e ../escaped")
			contains(t, u.sh("lapwing replay r"), "as recorded")
		})
	}
}

func TestRulesAnswerAnACPAgentsRequests(t *testing.T) {
	for _, name := range []string{"claude", "gemini", "opencode"} {
		t.Run(name, func(t *testing.T) {
			mock := inSteps(t, clitest.Shell(name, "touch ran; git push"), clitest.Write(name, "vendor/new.txt", "x"), clitest.Shell(name, "touch done"))
			u := acpUser(t, name, mock)
			u.write(pushRule + vendorRule)

			e := u.expect("succeeded/verified", "run", "task.md", "--id", "r", "--max-laps", "1")
			contains(t, e.stderr, "refused by the rule “Never push.”", "refused by the rule “Leave vendor alone.”")
			contains(t, u.sh("lapwing log r"), "│ run touch ran; git push", "│   failed: refused: ", "│ edit ", "│ run touch done")
			contains(t, userText(mock), "“Never push.” (AGENTS.md:3)")
			u.sh("test ! -e ran; test ! -e vendor/new.txt")
		})
	}
}

func TestAnACPAgentThatBreaksARuleUnaskedFailsItsRun(t *testing.T) {
	u := acpUser(t, "codex", inSteps(t, clitest.Shell("codex", "touch done; git push; true")))
	u.write(pushRule)
	contains(t, u.expect("failed/error", "run", "task.md").Detail, "without asking", "Never push.")
}

// reportingAgent is an agent that reports some calls, without asking first.
func reportingAgent(calls ...string) string {
	script := `-- agent.sh --
read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'
read -r _; echo '{"id":2,"result":{"sessionId":"s"}}'
read -r _; touch done
`
	for i, call := range calls {
		script += fmt.Sprintf(`echo '{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"%d",%s}}}'`+"\n", i, call)
	}
	return script + `echo '{"id":3,"result":{"stopReason":"end_turn"}}'` + "\n"
}

func TestAnACPCallThatDidNotRunMeetsNoRule(t *testing.T) {
	u := gatewayUser(t, "bubblewrap")
	order := ruleFile("order", "Verify first.", `callOrder("shop.verify", "shop.refund")`)
	u.write(order + reportingAgent(`"title":"mcp__shop__verify","status":"failed"`, `"title":"mcp__shop__refund","status":"completed"`))
	contains(t, u.expect("failed/error", "run", "task.md", "--agent", "acp:sh agent.sh").Detail, "without asking", "Verify first.")
}

func TestAUsageLimitDoesNotHideAnOpenCallThatBrokeARule(t *testing.T) {
	u := gatewayUser(t, "bubblewrap")
	u.write(pushRule + `-- agent.sh --
read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'
read -r _; echo '{"id":2,"result":{"sessionId":"s"}}'
read -r _; touch done
echo '{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","status":"in_progress","rawInput":{"command":"git push"}}}}'
echo '{"id":3,"error":{"code":429,"message":"Later"}}'
`)
	contains(t, u.expect("failed/error", "run", "task.md", "--agent", "acp:sh agent.sh").Detail, "without asking", "Never push.")
}

func TestAnACPAgentStaysWithinItsCostAcrossAKill(t *testing.T) {
	const budget = 2.0
	spender := &clitest.Spender{CLI: "opencode", Output: 30_000, InputUSD: 1, OutputUSD: 10}
	billed := make(chan struct{})
	turn := 0
	u := acpUser(t, "opencode", mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		reply := spender.Answer(r)
		turn++
		if turn == 2 {
			close(billed)
			reply.Hang = true
		}
		return reply
	}))
	u.sh(`printf 'models:\n  cli/acp:opencode: {price: {input: 1, output: 10}}\n' >>lapwing.yaml`)

	p := u.start("run", "task.md", "--id", "r", "--max-cost", fmt.Sprint(budget))
	u.await("the request to kill it in", func() bool { return isClosed(billed) })
	u.awaitLog("r", "│ run echo 1 >turn")
	must(t, p.Process.Kill())
	p.wait()

	e := u.expect("exhausted/cost", "resume", "r")
	if spent := spender.Spent(); spent > e.Used.Cost || e.Used.Cost > budget || e.Used.Cost < 0.9*budget || e.Used.Laps != 2 {
		t.Errorf("the provider billed $%g, and the run counted %+v\n%s", spent, e.Used, e.stderr)
	}
	contains(t, e.stderr, "was stopped at the end of the budget")
}

// OpenCode would sleep through the limit in silence, and Gemini CLI leaves out when it lifts.
func TestAnACPAgentAtAUsageLimitSleepsUntilItsReset(t *testing.T) {
	for _, name := range []string{"gemini", "opencode"} {
		t.Run(name, func(t *testing.T) {
			reset := time.Now().Add(2 * time.Hour)
			u := acpUser(t, name, mockmodel.StartFunc(t, func(mockmodel.Request) mockmodel.Reply { return clitest.UsageLimit(name, reset) }))
			p := u.start("run", "task.md", "--id", "r")
			u.awaitLog("r", "sleeping until")
			if e := u.expect("sleeping/", "show", "r"); e.Wake.Sub(reset).Abs() > 2*time.Minute || e.Used.Laps != 0 {
				t.Errorf("wakes at %s for a reset at %s, with %d laps charged", e.Wake, reset, e.Used.Laps)
			}
			u.lapwing("cancel", "r")
			p.wait()
		})
	}
}

func TestAnACPAgentTakesOverALapAndReviewsIt(t *testing.T) {
	mock := mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		reviews := strings.Contains(strings.Join(r.User, "\n"), "# Review")
		switch {
		case len(r.Results) > 0:
			return say("VERDICT: sound")
		case reviews:
			return clitest.Shell("gemini", "touch reviewed")
		}
		return clitest.Shell("gemini", "touch done")
	})
	u := acpUser(t, "gemini", mock)
	u.write(`-- lapwing.yaml --
agent_cmd: echo '{"retry_after":3600}' >$LAPWING_REPORT
fallback: [{agent: "acp:gemini --acp", model: gemini-2.5-flash-lite}]
review: {agent: "acp:gemini"}
`)
	e := u.expect("succeeded/verified", "run", "task.md", "--max-laps", "1")
	contains(t, e.stderr, "turning to acp:gemini --acp", "run touch reviewed", "failed: refused: ", "the reviewer could not refute the work")
	contains(t, mock.Requests()[0].Model, "flash-lite")
}

// ownAgent is an agent that Lapwing does not know. It asks its model once, and gives the reply as its answer, error or not.
const ownAgent = `-- bin/agent --
#!/bin/sh
` + askModel + `read line; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'
read line; echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'
read line; ask "$1" >&2 && touch done
echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'
sleep 600
`

func ownAgentUser(t *testing.T, reply mockmodel.Reply) (*user, *mockmodel.Server) {
	u, mock := commandUser(t, "bubblewrap", "", func(mockmodel.Request) mockmodel.Reply { return reply })
	u.write(ownAgent + "-- lapwing.yaml --\nagent: acp:bin/agent $OPENAI_BASE_URL\nfallback: [{agent_cmd: touch done}]\n")
	u.sh("chmod +x bin/agent")
	return u, mock
}

func TestAnyACPAgentGoesThroughTheGateway(t *testing.T) {
	u, mock := ownAgentUser(t, say("Done."))
	if e := u.expect("succeeded/verified", "run", "task.md"); e.Used.Tokens == 0 || strings.Contains(e.stderr, "turning to") {
		t.Errorf("the run counted %+v\n%s", e.Used, e.stderr)
	}
	contains(t, mock.Requests()[0].Header.Get("Authorization"), clitest.Key)

	u.sh("rm done")
	contains(t, u.expect("failed/error", "run", "task.md", "--agent", "acp:mkdir ~/.agent/state", "--max-laps", "1").stderr, "name that folder in `writable`")
	contains(t, u.lapwing("run", "task.md", "--agent", "acp:no-such-agent").stderr, "no-such-agent is not on the PATH")
	contains(t, u.lapwing("run", "task.md", "--agent", "acp:cd bin && ./agent").stderr, "must be one program")
}

func TestAnACPAgentThatHidesAnOutageGivesWay(t *testing.T) {
	u, _ := ownAgentUser(t, mockmodel.Reply{Error: &mockmodel.Error{Status: http.StatusServiceUnavailable, Message: "Down"}})
	contains(t, u.expect("succeeded/verified", "run", "task.md", "--max-laps", "1").stderr, "turning to touch done")
}
