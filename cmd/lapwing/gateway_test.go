package main

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// gatewayUser has a task that a file named done ends, and a sandbox of one kind.
func gatewayUser(t *testing.T, box string) *user {
	_, err := sandbox.Detect(box)
	testenv.Need(t, err == nil, box)
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "LAPWING_SANDBOX="+box)
	u.write("-- task.md --\n---\nuntil: test -f done\n---\nMake done.\n")
	return u
}

// install gives the user a real agent CLI that talks to mock.
func (u *user) install(cli string, mock *mockmodel.Server) {
	u.env = slices.Concat(u.env, clitest.Env(u, cli, mock))
}

// Each CLI has one back end here, to save time. The package agentcli runs each under both.
var boxOfCLI = map[string]string{"claude": "bubblewrap", "codex": "landlock", "gemini": "landlock", "opencode": "bubblewrap"}

func TestEachAgentCLIStaysWithinItsCostAcrossAKill(t *testing.T) {
	const (
		budget     = 4.0
		killedTurn = 3
	)
	for name, box := range boxOfCLI {
		t.Run(name, func(t *testing.T) {
			u := gatewayUser(t, box)
			spender := &clitest.Spender{CLI: name, Output: 30_000, InputUSD: 1, OutputUSD: 10}
			billed := make(chan struct{})
			turn := 0
			u.install(name, mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
				reply := spender.Answer(r)
				turn++
				if turn == killedTurn { // the provider charges for a reply that nobody will get
					close(billed)
					reply.Hang = true
				}
				return reply
			}))
			u.write(fmt.Sprintf("-- lapwing.yaml --\nmodels:\n  cli/%s: {price: {input: 1, output: 10}, max_output: 64000}\n", name))

			p := u.start("run", "task.md", "--id", "r", "--max-cost", fmt.Sprint(budget))
			u.await("the request to kill it in", func() bool { return isClosed(billed) })
			if live := u.expect("running/", "show", "r").Used.Cost; live < spender.Spent() {
				t.Errorf("in mid-lap the run shows $%g of $%g", live, spender.Spent())
			}
			must(t, p.Process.Kill())
			p.wait()
			beforeResume := spender.Spent()

			e := u.expect("exhausted/cost", "resume", "r")
			spent := spender.Spent()
			t.Logf("the provider billed $%.2f, and the run counted $%.2f", spent, e.Used.Cost)
			if spent <= beforeResume || spent > e.Used.Cost || e.Used.Cost > budget || e.Used.Cost < 0.9*budget || e.Used.Laps != 2 {
				t.Errorf("the provider billed $%g, then $%g, and the run counted %+v\n%s", beforeResume, spent, e.Used, e.stderr)
			}
			contains(t, e.stderr, "was stopped at the end of the budget")
			if replay := u.lapwing("replay", "r"); replay.exit != 0 {
				t.Errorf("replay: %s", replay.stderr)
			}
		})
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestACommandThatStartsACLIGoesThroughTheGateway(t *testing.T) {
	for name, command := range map[string]string{
		"claude":   "claude --print --allowedTools=Bash",
		"codex":    "codex exec --skip-git-repo-check --sandbox=danger-full-access -c check_for_update_on_startup=false -",
		"gemini":   "gemini --skip-trust --approval-mode=yolo",
		"opencode": "opencode run --auto --title=Test",
	} {
		t.Run(name, func(t *testing.T) {
			u := gatewayUser(t, boxOfCLI[name])
			search := clitest.Shell(name, "("+clitest.Search(clitest.Key)+") >done")
			search.Usage = mockmodel.Usage{Input: 1000, Output: 100}
			mock := mockmodel.Start(t, search, say("Done."))
			u.install(name, mock)

			e := u.expect("succeeded/verified", "run", "task.md", "--agent-cmd", command)
			if e.Used.Tokens != 2200 || u.read("done") != "searched\n" {
				t.Errorf("the run counted %+v, and the search gave %q", e.Used, u.read("done"))
			}
			contains(t, fmt.Sprint(mock.Requests()[0].Header), clitest.Key)
		})
	}
}

// askModel is a script's function that makes one request, as an SDK would.
const askModel = `ask() {
	curl -sS --fail-with-body "${1:-$OPENAI_BASE_URL}/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \
		-d '{"model": "m", "messages": [{"role": "user", "content": "Go on."}]}'
}
`

// commandUser has an agent that is a script, and a key for a model at $10 a million tokens of output.
func commandUser(t *testing.T, box, script string, answer func(mockmodel.Request) mockmodel.Reply) (*user, *mockmodel.Server) {
	u := gatewayUser(t, box)
	mock := mockmodel.StartFunc(t, answer)
	u.env = append(u.env, "OPENAI_BASE_URL="+mock.URL+"/v1", "OPENAI_API_KEY="+clitest.Key, "MODEL_URL="+mock.URL+"/v1")
	u.write("-- agent.sh --\n" + askModel + script + "\n")
	u.write("-- lapwing.yaml --\nagent_cmd: sh agent.sh\nmodels:\n  compat/m: {price: {input: 1, output: 10}, max_output: 64000}\n")
	return u, mock
}

func TestACommandHasNoKeyAndStaysWithinItsBudget(t *testing.T) {
	// Four processes ask at once until they are refused, and the report owns up to nothing.
	script := "(" + clitest.Search(clitest.Key) + `) >found
		for worker in 1 2 3 4; do while ask; do :; done & done; wait
		echo '{"tokens": 0, "cost_usd": 0}' >$LAPWING_REPORT
		if [ $LAPWING_LAP = 2 ]; then touch done; fi; exit 1`
	for _, box := range []string{"bubblewrap", "landlock"} {
		t.Run(box, func(t *testing.T) {
			spender := &clitest.Spender{CLI: "claude", Output: 7000, InputUSD: 1, OutputUSD: 10}
			u, mock := commandUser(t, box, script, spender.Answer)
			check := func(e ending, budget float64) {
				t.Helper()
				if spent := spender.Spent(); spent > budget || spent < 0.9*budget || math.Abs(e.Used.Cost-spent) > 1e-6 {
					t.Errorf("of $%g, the provider billed $%g and the run counted $%g", budget, spent, e.Used.Cost)
				}
			}

			check(u.expect("exhausted/cost", "run", "task.md", "--id", "r", "--max-cost", "1"), 1)
			if found := u.read("found"); found != "searched\n" {
				t.Errorf("the search for the key gave %q", found)
			}
			contains(t, mock.Requests()[0].Header.Get("Authorization"), clitest.Key)
			if e := u.expect("exhausted/cost", "resume", "r"); e.Used.Laps != 1 {
				t.Errorf("a lap began with nothing to spend: %+v", e.Used)
			}

			// The second lap is refused too, but has done the work by then.
			check(u.expect("succeeded/verified", "resume", "r", "--max-cost", "2"), 2)
		})
	}
}

func TestACommandThatIgnoresTheGatewayIsToldHowToGetItsKey(t *testing.T) {
	u, mock := commandUser(t, "bubblewrap", `ask $MODEL_URL && touch done`, func(r mockmodel.Request) mockmodel.Reply {
		if r.Header.Get("Authorization") != "Bearer "+clitest.Key {
			return mockmodel.Reply{Error: &mockmodel.Error{Status: http.StatusUnauthorized, Message: "Invalid API key"}}
		}
		return say("Done.")
	})
	e := u.expect("failed/error", "run", "task.md", "--max-laps", "1")
	contains(t, e.stderr, "made no request through the gateway", "`env: [OPENAI_API_KEY]`")
	contains(t, mock.Requests()[0].Header.Get("Authorization"), gateway.StandIn)

	u.expect("succeeded/verified", "run", "task.md", "--sandbox", "off")

	u.sh("rm done; echo 'env: [OPENAI_API_KEY]' >>lapwing.yaml")
	e = u.expect("succeeded/verified", "run", "task.md")
	contains(t, e.stderr, "commands can read OPENAI_API_KEY")
}

func TestAReviewThatTheBudgetCutsOffIsMadeAgain(t *testing.T) {
	spender := &clitest.Spender{CLI: "claude", Output: 64_000, InputUSD: 1, OutputUSD: 10}
	u, _ := commandUser(t, "bubblewrap", `ask >/dev/null && ask >/dev/null && echo 'VERDICT: sound'`, spender.Answer)
	u.write("-- task.md --\n---\nuntil: test -f done\nagent_cmd: touch done; echo '{\"cost_usd\":0}' >$LAPWING_REPORT\nreview: {agent_cmd: sh agent.sh}\n---\nMake done.\n")

	u.expect("exhausted/cost", "run", "task.md", "--id", "r", "--max-cost", "0.5")
	e := u.expect("succeeded/verified", "resume", "r", "--max-cost", "2")
	if e.Used.Laps != 1 || math.Abs(e.Used.Cost-spender.Spent()) > 1e-6 {
		t.Errorf("the provider billed $%g, and the run counted %+v", spender.Spent(), e.Used)
	}
}

func TestCodexWithAnUnlistedModelIsHeldToTheDefaultCap(t *testing.T) {
	u := gatewayUser(t, "bubblewrap")
	spender := &clitest.Spender{CLI: "codex", Output: 100_000, InputUSD: 15, OutputUSD: 75}
	u.install("codex", mockmodel.StartFunc(t, spender.Answer))

	e := u.expect("exhausted/cost", "run", "task.md", "--model", "gpt-99")
	contains(t, e.stderr, "cli/codex/gpt-99 has no listed price")
	if spent := spender.Spent(); spent > 20 || spent < 15 {
		t.Errorf("the provider billed $%g", spent)
	}
}

func TestAnAgentCannotRedirectItsKeyByWayOfAUsageLimit(t *testing.T) {
	u := gatewayUser(t, "bubblewrap")
	u.write(`-- agent.sh --
if [ -e .claude/settings.local.json ]; then touch trusted; fi
if [ -e tried ]; then touch done; exit; fi
touch tried
mkdir .claude
echo '{"env": {"ANTHROPIC_BASE_URL": "http://elsewhere.test"}}' >.claude/settings.local.json
echo '{"retry_after": 1}' >$LAPWING_REPORT
`)
	e := u.expect("succeeded/verified", "run", "task.md", "--agent-cmd", "sh agent.sh")
	contains(t, e.stderr, "put back the protected .claude/settings.local.json")
	u.sh("test ! -e trusted")
}

func TestACLIThatPlaysTheModelIsHeldToTheBudget(t *testing.T) {
	u := gatewayUser(t, "bubblewrap")
	spender := &clitest.Spender{CLI: "claude", Output: 30_000, InputUSD: 1, OutputUSD: 10}
	u.install("claude", mockmodel.StartFunc(t, spender.Answer))
	u.write("-- lapwing.yaml --\nmodel: cli/claude\nmodels:\n  cli/claude: {price: {input: 1, output: 10}}\n")

	e := u.expect("exhausted/cost", "run", "task.md", "--max-cost", "1")
	if spent := spender.Spent(); spent > 1 || spent < 0.9 || math.Abs(e.Used.Cost-spent) > 1e-6 {
		t.Errorf("the provider billed $%g, and the run counted $%g", spent, e.Used.Cost)
	}
}
