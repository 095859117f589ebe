package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/lapwing/lapwing/internal/testkit/clitest"
	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

func builtinUser(t *testing.T, script ...mockmodel.Reply) (*user, *mockmodel.Server) {
	t.Parallel()
	u, mock := newUser(t), mockmodel.Start(t, script...)
	u.env = append(u.env, "OPENAI_BASE_URL="+mock.URL+"/v1", "OPENAI_API_KEY="+clitest.Key)
	u.write("-- task.md --\n---\nuntil: test -f done\nmodel: compat/m\n---\nMake done.\n")
	return u, mock
}

func use(tool string, args map[string]any) mockmodel.Reply {
	return mockmodel.Reply{Calls: []mockmodel.Call{{Name: tool, Args: args}}, Usage: mockmodel.Usage{Input: 1000, Output: 100}}
}

func say(words string) mockmodel.Reply {
	return mockmodel.Reply{Text: words, Usage: mockmodel.Usage{Input: 1000, Output: 100}}
}

func TestTheBuiltinAgentFromTheCommandLine(t *testing.T) {
	u, mock := builtinUser(t,
		use("remember", map[string]any{"note": "done is a file."}), say("All done."), // the gate has the last word
		use("ask", map[string]any{"question": "May I?"}), use("shell", map[string]any{"command": "touch done ../escaped"}), say("Made it."))

	u.write("-- lapwing.yaml --\nmodels:\n  compat/m: {price: {input: 2, output: 10}}\n")
	u.expect("needs_human/question", "run", "task.md", "--id", "r", "--max-cost", "1")
	u.sh("lapwing answer r 'You may.'")
	if e := u.expect("succeeded/verified", "resume", "r"); e.Used.Laps != 2 || e.Used.Tokens != 5500 || e.Used.Cost != 0.015 {
		t.Errorf("used %+v", e.Used)
	}
	contains(t, u.sh("test ! -e ../escaped; lapwing replay r; lapwing log r"), "as recorded", "[r/2] turn 2  shell touch done")

	for _, sent := range append(mock.Requests()[3].User, "You may.", "done is a file.") {
		contains(t, u.sh("lapwing log r --turn 2"), strings.TrimSpace(sent))
	}
	contains(t, u.sh("lapwing log r --lap 1 --turn 2 --diff"), "\n+remember {", "\n+Kept.")
	contains(t, u.sh("lapwing memory list files"), "done is a file.")
	contains(t, u.sh("! lapwing memory delete 1 2; lapwing memory delete 1; lapwing memory"), "Deleted 1 note.\nNo notes.")
}

func TestTheBuiltinAgentWorksOnAKeyThatIsNeverShown(t *testing.T) {
	const key = "ghp_" + "Zq81madeUPmadeUPmadeUPmadeUPmade0123"
	u, _ := builtinUser(t,
		use("read", map[string]any{"path": "fixture.txt"}),
		use("edit", map[string]any{"path": "fixture.txt", "old": "old\n" + key, "new": "new\n" + key}),
		use("remember", map[string]any{"note": "The fixture is " + key}),
		use("delegate", map[string]any{"task": "Find " + key}), say("Found "+key),
		use("shell", map[string]any{"command": "grep " + key + " fixture.txt"}),
		use("give_up", map[string]any{"why": key + " has expired."}))
	u.write("-- fixture.txt --\nold\n" + key + "\n-- lapwing.yaml --\nnotify: ['cat >../told']\n")

	shown := u.expect("failed/impossible", "run", "task.md", "--id", "r").stderr
	contains(t, u.read("fixture.txt"), "new\n"+key)
	contains(t, u.sh("lapwing replay r"), "as recorded")
	shown += u.sh(`cat ../told ../state/handoffs/*; lapwing memory list; lapwing log r -v; lapwing log r --json
		lapwing log r --turn 6; lapwing log r --turn 3 --diff; lapwing log r --turn 6 --json; lapwing show r/1 --json || :; lapwing show r/1/1 --json`)
	page := u.serve()
	for _, run := range []string{"r", "r%2F1", "r%2F1%2F1"} {
		for _, view := range []string{"", "/overview", "/calls", "/history", "/children"} {
			shown += page.ask(200, "runs/"+run+view, "") + "\n"
		}
	}
	for _, seq := range gjson.Get(u.sh("lapwing log r/1 --json"), `..#(run=="r/1")#.seq`).Array() {
		if seq.Int() > 0 {
			shown += page.ask(200, "runs/r%2F1/records/"+seq.Raw, "") + "\n"
		}
	}
	page.stop()
	contains(t, shown, "[secret] has expired", "Found [secret]")
	for line := range strings.Lines(shown) {
		if strings.Contains(line, key[:10]) {
			t.Errorf("shown: %.300s", line)
		}
	}
}

func TestAModelNewerThanTheCatalogueIsHeldToTheDefaultCap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	turn := 0
	mock := mockmodel.StartFunc(t, func(r mockmodel.Request) mockmodel.Reply {
		turn++
		reply := use("write", map[string]any{"path": "notes", "content": fmt.Sprint(turn)})
		reply.Usage.Output = int(gjson.GetBytes(r.Body, "max_tokens").Int())
		return reply
	})
	u.env = append(u.env, mock.Env()...)
	e := u.expect("exhausted/cost", "run", "--model", "anthropic/claude-opus-99", "--prompt", "Make done.", "--until", "test -f done")
	contains(t, e.stderr, "anthropic/claude-opus-99 has no listed price", "$15 in and $75 out")
	if e.Used.Cost < 19 || e.Used.Cost > 20 {
		t.Errorf("used %+v", e.Used)
	}
}

func TestALocalModelIsFreeUnderAnyCap(t *testing.T) {
	u, _ := builtinUser(t, use("write", map[string]any{"path": "done", "content": ""}), say("Made it."))
	u.withChecker()
	u.write(`-- plan.ts --
import { infer } from "lapwing";
export default async () => await infer("Hello.", { model: "compat/gpt-oss-120b" });
`)
	loop := u.expect("succeeded/verified", "run", "task.md", "--max-cost", "0.001")
	plan := u.expect("succeeded/completed", "run", "plan.ts", "--max-cost", "0.001")
	if loop.Used.Cost+plan.Used.Cost != 0 || plan.Used.Tokens != 1100 || strings.Contains(loop.stderr+plan.stderr, "no listed price") {
		t.Errorf("used %+v and %+v:\n%s%s", loop.Used, plan.Used, loop.stderr, plan.stderr)
	}
}

func TestAPlanAnnouncesTheCautiousPriceOfAModelThatItNames(t *testing.T) {
	u, _ := builtinUser(t, say("Hello."), say("Hello."))
	u.withChecker()
	u.write(`-- plan.ts --
import { infer } from "lapwing";
export default async (input: { other: string }) =>
  [await infer("Hello.", { model: "openai/gpt-99" }), await infer("Hello.", { model: input.other })];
`)
	e := u.expect("succeeded/completed", "run", "plan.ts", "--input", `{"other": "openai/gpt-98"}`)
	contains(t, e.stderr, "openai/gpt-99 has no listed price", "openai/gpt-98 has no listed price")
	if e.Used.Cost != 0.045 {
		t.Errorf("used %+v", e.Used)
	}
}

func TestABudgetStopsTheBuiltinAgentInMidLapAndAResumeGoesOnFromThere(t *testing.T) {
	dear := use("write", map[string]any{"path": "done", "content": ""})
	dear.Usage.Input = 19_000
	u, mock := builtinUser(t, dear, say("Made it."))
	u.expect("exhausted/tokens", "run", "task.md", "--id", "r", "--max-tokens", "20000")
	if e := u.expect("succeeded/verified", "resume", "r", "--max-tokens", "90000"); e.Used.Laps != 1 || len(mock.Requests()) != 2 {
		t.Errorf("%d laps, and %d requests", e.Used.Laps, len(mock.Requests()))
	}
}

func TestTheBuiltinAgentIsStoppedInTimeForTheGate(t *testing.T) {
	u, _ := builtinUser(t, use("shell", map[string]any{"command": "touch done; sleep 600"}))
	u.expect("succeeded/verified", "run", "task.md", "--max-time", "15s")
}

func TestTheBuiltinAgentReviewsWithNoMeansToWrite(t *testing.T) {
	u, mock := builtinUser(t, say("It is empty.\nVERDICT: refuted"), say("VERDICT: sound"))
	u.write("-- lapwing.yaml --\nreview: {model: compat/m}\n")
	e := u.expect("succeeded/verified", "run", "task.md", "--agent-cmd", "echo >>done")
	if tools := strings.Join(mock.Requests()[0].Tools, " "); e.Used.Laps != 2 || tools != "read search more" {
		t.Errorf("%d laps; the reviewer had %s", e.Used.Laps, tools)
	}
}

func TestAnAgentCLIServesAsTheModel(t *testing.T) {
	u, _, run := cliUser(t, "claude", say("I can do nothing here."))
	e := u.expect("exhausted/laps", append(run, "--model", "cli/claude", "--max-laps", "1")...)
	contains(t, e.stderr, "builtin, with cli/claude", "I can do nothing here.")
	if e.Used.Tokens != 1100 || e.Used.Cost == 0 {
		t.Errorf("used %+v", e.Used)
	}
}

func TestWhatAPersonDoesWhileTheBuiltinAgentIsStoppedStays(t *testing.T) {
	u, _ := builtinUser(t, use("ask", map[string]any{"question": "May I?"}), use("shell", map[string]any{"command": "touch done"}), say("Made it."))
	u.sh("echo Old. >AGENTS.md; echo '# Old.' >lapwing.yaml")
	u.expect("needs_human/question", "run", "task.md", "--id", "r")
	u.sh("echo Mine. >AGENTS.md; echo '# Mine.' >lapwing.yaml; lapwing answer r Yes.")
	u.expect("succeeded/verified", "resume", "r")
	u.is("cat AGENTS.md lapwing.yaml", "Mine. # Mine.")
}

func TestALaterLapIsToldOfEarlierEffects(t *testing.T) {
	u, mock := builtinUser(t,
		use("shop__refund", map[string]any{"order": "o7"}), say("Refunded."),
		use("write", map[string]any{"path": "done", "content": ""}), say("Made it."))
	u.write(shopConfig)
	u.expect("succeeded/verified", "run", "task.md", "--id", "r")
	contains(t, strings.Join(mock.Requests()[2].User, "\n"), "made 1 call that cannot be undone", `shop.refund {"order":"o7"} -> done`)
	contains(t, u.sh("lapwing replay r"), "as recorded")
}
