package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/cache"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// A fixture is a git repository with one commit, and a checker over it.
type fixture struct {
	testing.TB
	*Checker
	origin string
}

// newBed fills the repository by a script, and makes a rule r0, r1... of each check.
func newFixture(t testing.TB, script string, checks ...string) *fixture {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	env := []string{
		"PATH=/usr/bin:/bin:/usr/local/bin", "HOME=" + root + "/user", "API_KEY=sk-made-up-key", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	h := machine.NewHost(root+"/state", env, nil).Environment("r", root+"/project", spec.Reach{Unconfined: true})
	must(t, errors.Join(os.Mkdir(h.Dir, 0o755), os.Mkdir(h.Home, 0o700), h.Open(false)))
	b := &fixture{TB: t, Checker: NewChecker(spec.Rules{}, h)}
	b.sh("git init -qb main\n" + script + "\ngit add -A; git commit -qm first --allow-empty")
	files := map[string]string{}
	for i, check := range checks {
		files[fmt.Sprintf("r%d.ts", i)] = ruleOf("Obey.", `source: "AGENTS.md:7", allow: [], check: `+check)
	}
	set, err := Pin(spec.Rules{Files: files}, h.Dir)
	must(t, err)
	b.Checker = NewChecker(set, h)
	t.Cleanup(b.Close)
	b.origin = b.snapshot()
	return b
}

func (b *fixture) sh(script string) string {
	b.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = b.h.Dir, b.h.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (b *fixture) snapshot() string {
	now, err := b.disk.snapshot(b.Context())
	must(b, err)
	return now.id
}

// said joins the details of findings, or gives the error.
func said(findings []Finding, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var details []string
	for _, f := range findings {
		details = append(details, f.Detail)
	}
	return strings.Join(details, "; ")
}

func (b *fixture) wantAct(a machine.Action, want string) {
	b.Helper()
	if got := said(b.Act(b.Context(), a)); got != want {
		b.Errorf("%+v\n got %q\nwant %q", a, got, want)
	}
}

func (b *fixture) wantState(want string) {
	b.Helper()
	if got := said(b.State(b.Context(), b.origin, b.snapshot())); got != want {
		b.Errorf("\n got %q\nwant %q", got, want)
	}
}

func edits(e ...machine.Edit) machine.Action { return machine.Action{Edits: e} }

func callEvent(name, tool, args string) engine.CallEvent {
	return engine.CallEvent{Run: "r", Call: name, Tool: tool, Args: json.RawMessage(args)}
}

func (b *fixture) allows(d engine.CallEvent) bool {
	b.Helper()
	ruling, err := b.Rule(b.Context(), d)
	must(b, err)
	return !ruling.Deny && !ruling.Ask
}

func TestADisguisedCommandIsRefusedInTheRulesOwnWords(t *testing.T) {
	b := newFixture(t, "", `forbidCommand("git commit --no-verify")`)
	for _, command := range []string{"g=git; $g commit --no-verify", "git commit -n", "sh -c 'git commit -n'", "true && git commit -n"} {
		args, _ := json.Marshal(map[string]string{"command": command})
		ruling, err := b.Rule(t.Context(), callEvent("c", "shell", string(args)))
		if !ruling.Deny || err != nil || !strings.HasPrefix(ruling.Reason, "“Obey.” (AGENTS.md:7): the command runs `git commit -") {
			t.Errorf("%s: %+v, %v", command, ruling, err)
		}
	}
	b.wantAct(machine.Action{Command: "git commit -n -m sk-made-up-key"}, "the command runs `git commit -n -m [secret API_KEY]`")
	for _, command := range []string{"echo 'open", "a=xx;" + strings.Repeat(`a=$a$a;`, 40), "echo" + strings.Repeat(" "+strings.Repeat("x", 999)+"{1..9999}", 99), strings.Repeat("eval ", 99) + "x"} {
		if _, err := b.Act(t.Context(), machine.Action{Command: command}); err == nil {
			t.Errorf("%.40s was judged", command)
		}
	}
}

func TestOnlyALeadingTildeIsTheHomeFolder(t *testing.T) {
	b := newFixture(t, "", `within("old~", forbidCommand("rm"))`)
	b.wantAct(machine.Action{Command: "cd old~; rm a"}, "the command runs `rm a`")
	b.wantAct(machine.Action{Command: "cd; rm a"}, "")
}

func TestAnEditIsJudgedWhereAChainOfLinksLeads(t *testing.T) {
	b := newFixture(t, `mkdir vendor; ln -s vendor/new 0; for i in $(seq 20); do ln -s $((i-1)) $i; done; ln -s loop loop; ln -s vendor/later folder`, `forbidPaths("vendor/")`)
	b.wantAct(edits(machine.Edit{Path: "folder/new", New: "x", Whole: true}), "vendor/later/new is added")
	b.wantAct(edits(machine.Edit{Path: "20", New: "x", Whole: true}), "vendor/new is added")
	b.wantAct(edits(machine.Edit{Path: "loop", New: "x", Whole: true}), "")
}

func TestASlowRuleDeniesInTime(t *testing.T) {
	b := newFixture(t, "", `[
		{ command: (c) => { while (c.name === "spin"); } },
		{ command: async (c, { after }) => { if (c.name === "wait") await after.run("sleep 600"); } },
		maxCalls("shop.mail", 1) ]`)
	b.Observe(callEvent("1", "shop.mail", "{}"))
	for _, command := range []string{"spin", "wait"} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := b.Act(ctx, machine.Action{Command: command})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", command, err)
		}
		b.wantAct(machine.Action{Command: "ls"}, "")
		if b.allows(callEvent("2", "shop.mail", "{}")) {
			t.Errorf("after %s, the history was lost", command)
		}
	}
	b.Close()
	if _, err := b.Act(t.Context(), machine.Action{Command: "ls"}); err == nil {
		t.Error("a closed checker allowed a command")
	}
}

func TestABrokenRuleDenies(t *testing.T) {
	for check, want := range map[string]string{
		`{ command() { throw new Error("oops"); } }`:                         "“Obey.” (AGENTS.md:7): .lapwing/rules/r0.ts:2:",
		`{ async command() { throw undefined; } }`:                           "r0.ts: undefined",
		`{ command: () => false }`:                                           "a check returned false",
		`{ command: () => new Promise(() => {}) }`:                           "nothing will settle",
		`{ command: function f() { f(); } }`:                                 "recursed too deeply",
		`{ command: (_, c) => c.after.read("../state/key").then(() => {}) }`: "escapes",
		`{ command: (_, c) => c.read(trusted("absent")).then(() => {}) }`:    "absent was not there before the work",
		`{ command() { remember("a.b", () => 0, () => 0); } }`:               "belongs at the top level",
		`{ comand() {} }`:                     "at least one check",
		`either(keepTests(), forbidTool(""))`: "same kind",
		`(`:                                   ".lapwing/rules/r0.ts:2:",
	} {
		b := newFixture(t, "", check)
		for range 2 {
			ruling, err := b.Rule(t.Context(), callEvent("c", "shell", `{"command": "ls"}`))
			if !ruling.Deny || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %+v, %v; want %q", check, ruling, err, want)
			}
		}
	}
}

func TestHousekeepingStartsNothing(t *testing.T) {
	b := newFixture(t, "", `(`) // any use of it would fail
	for _, tool := range []string{"model", "loop.gate", "plan.check", "files.read", "memory.keep", "child"} {
		b.Observe(callEvent("c", tool, "{}"))
		if !b.allows(callEvent("c", tool, "{}")) {
			t.Errorf("%s was judged", tool)
		}
	}
}

func TestADeedCountsOnce(t *testing.T) {
	b := newFixture(t, "", `maxTotal("shop.refund", "amount", 100)`)
	refund := func(name string, amount int) engine.CallEvent {
		return callEvent(name, "shop.refund", fmt.Sprintf(`{"amount": %d}`, amount))
	}
	left := func(want int) {
		t.Helper()
		if !b.allows(refund("probe", want)) || b.allows(refund("probe", want+1)) {
			t.Errorf("what is left is not %d", want)
		}
	}
	b.Observe(refund("a", 60))
	b.Observe(refund("a", 60))
	b.Observe(callEvent("other", "shop.orders", "{}"))
	left(40)
	if !b.allows(refund("a", 60)) {
		t.Error("a call that was judged again counted itself")
	}
	b.Observe(refund("a", 60))
	b.Observe(engine.CallEvent{Run: "r", Call: "a", Tool: "shop.refund", Over: true})
	b.Observe(refund("a", 60))
	b.Observe(refund("b", 30))
	left(10)
	for range 2 {
		b.Observe(engine.CallEvent{Run: "r", Call: "b", Tool: "shop.refund", Over: true, Failed: true})
	}
	left(40)
	if slices.ContainsFunc(b.m.history.since(0), func(c call) bool { return c.Tool != "shop.refund" }) {
		t.Error("the history holds what no rule asked for")
	}
}

func TestARetryLeavesTheDoubtCountedWhileItIsJudged(t *testing.T) {
	b := newFixture(t, "", `maxCalls("shop.refund", 1)`)
	first := callEvent("a", "shop.refund", `{"order": 1}`)
	b.Observe(first)
	first.Over, first.Failed, first.InDoubt = true, true, true
	b.Observe(first)

	retry := callEvent("b", "shop.refund", `{"order": 1}`)
	retry.InDoubt = true
	b.Observe(retry)
	if !b.allows(retry) {
		t.Error("the retry was counted beside the call that it stands for")
	}
	if b.allows(callEvent("c", "shop.refund", `{"order": 2}`)) { // the retry has not been let through
		t.Error("judging the retry took back a call that may have happened")
	}
}

func TestAMemoryThatThrowsDeniesWhatNeedsIt(t *testing.T) {
	b := newFixture(t, "", `((m) => ({ call: (_, c) => c.recall(m) }))(remember("shop.*", () => {}, () => { throw new Error("oops"); }))`, `forbidCommand("rm")`)
	b.Observe(callEvent("1", "shop.mail", "{}"))
	b.wantAct(machine.Action{Command: "ls"}, "")
	if _, err := b.Act(t.Context(), machine.Action{Tool: "shop.mail"}); err == nil || !strings.HasSuffix(err.Error(), "oops") {
		t.Errorf("got %v", err)
	}
}

func TestJudgementsAtOnceDoNotMix(t *testing.T) {
	b := newFixture(t, "", `maxCalls("shop.*", 1)`, `forbidCommand("rm")`)
	b.count("shop.mail", nil)
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() { b.wantAct(machine.Action{Command: "rm a"}, "the command runs `rm a`") })
		all.Go(func() {
			b.wantAct(machine.Action{Tool: "shop.mail"}, "shop.mail with {} takes the number of calls over the limit of 1")
		})
	}
	all.Wait()
}

func TestATrustedFileIsAsItWas(t *testing.T) {
	b := newFixture(t, `printf '\357\273\277ann\r\n' >list`, `onlyListed("shop.mail", "to", trusted("./list"))`)
	b.sh("echo bo >list")
	pinned, err := json.Marshal(b.m.set)
	must(t, err)
	var set spec.Rules
	must(t, json.Unmarshal(pinned, &set))
	b.Checker = NewChecker(set, b.h) // as after a resume
	defer b.Close()
	b.wantAct(machine.Action{Tool: "shop.mail", Args: []byte(`{"to": "ann"}`)}, "")
	b.wantAct(machine.Action{Tool: "shop.mail", Args: []byte(`{"to": "bo"}`)}, `to of shop.mail is "bo", which is not in ./list`)
}

func TestEditsAreJudgedByWhatTheyWouldLeave(t *testing.T) {
	b := newFixture(t, `mkdir gen; printf 'TODO\r\nTO\r\nx\r\n' >a; echo old >gen/b; ln -s gen door; ln -s gen/new link; printf 'def test_a():\n  one()\n' >test_a.py`,
		`forbidAdded("TODO")`, `forbidPaths("gen")`, `changeTogether("a", "b")`, `keepTests()`)
	b.wantAct(edits(machine.Edit{Path: "a", Old: "TO\nx", New: "TODO\nx"}), "a:2 adds `TODO`")
	b.wantAct(edits(machine.Edit{Path: "a", Old: "\nx", New: "DO"}), "a:2 adds `TODO`")
	b.wantAct(edits(machine.Edit{Path: "a", Old: "absent", New: "TODO"}), "a:4 adds `TODO`")
	b.wantAct(edits(machine.Edit{Path: "a", New: "x\nTODO\n", Whole: true}), "")
	b.wantAct(edits(machine.Edit{Path: "a", Delete: true}, machine.Edit{Path: "c", New: "TODO", Whole: true}), "")
	b.wantAct(edits(machine.Edit{Path: b.h.Dir + "/x/../gen/b", Delete: true}), "gen/b is deleted")
	b.wantAct(machine.Action{Dir: b.h.Dir + "/gen", Edits: []machine.Edit{{Path: "b", Whole: true}}}, "gen/b is modified")
	b.wantAct(edits(machine.Edit{Path: "door/b", Old: "old", New: "new"}, machine.Edit{Path: "link", Whole: true}), "gen/b is modified; gen/new is added")
	b.wantAct(edits(machine.Edit{Path: "link", Delete: true}, machine.Edit{Path: "../gen/b", New: "TODO", Whole: true}), "")
	b.wantAct(edits(machine.Edit{Path: "test_a.py", Whole: true}), "the test test_a in test_a.py is removed")
	b.sh("cp test_a.py test_b.py; echo new >gen/b")
	b.wantAct(edits(machine.Edit{Path: "test_a.py", Delete: true}), "")

	b.Since(b.origin)
	b.wantAct(edits(machine.Edit{Path: "gen/b", Old: "new", New: "old"}), "")
	b.wantAct(edits(machine.Edit{Path: "gen/b", Old: "new", New: "newer"}), "gen/b is modified")
}

func TestStateCatchesWhatWentRoundTheHooks(t *testing.T) {
	b := newFixture(t, `printf '.env\nbuild\n' >.gitignore; echo x >a`, `forbidAdded("TODO")`, `forbidPaths(".env")`, `changeTogether("a", "b")`)
	b.wantState("")
	b.sh("echo TODO | tee -a a build; echo A=1 >.env")
	b.wantState("a:2 adds `TODO`; .env is added; a is modified, but nothing in b has changed")
	b.sh("rm .env; git commit -qam second; echo x >a")
	b.wantState("a:2 adds `TODO`, as committed")
	b.sh("git commit -qam third")
	b.wantState("")

	b.sh("echo TODO >mine")
	b.origin = b.snapshot()
	b.sh("echo 1 >b; git add -A; git commit -qm fourth; echo 2 >b")
	b.wantState("")
}

func TestNoCommitUnlessThatVeryTreePasses(t *testing.T) {
	b := newFixture(t, `echo good >a; echo node_modules >.gitignore; mkdir node_modules; touch node_modules/installed
		echo 'echo >>"$RUNS"; test -f node_modules/installed && grep -q good a && ! test -f bad && touch litter' >check`, `passBeforeCommit("sh check")`)
	b.h.Env = append(b.h.Env, "RUNS="+b.h.Home+"/runs")
	const red = "`sh check` exits 1 on the tree of "
	b.sh("echo broken >a; git add a; echo good again >a")
	b.wantAct(machine.Action{Command: "git commit -m x"}, red+"the commit")
	b.sh("touch bad")
	for command, want := range map[string]string{
		"git commit -am x": "", "git add a && git commit -m x": "", "git commit -m x a": "", "cd .. && git commit -m x": "",
		`cd "$(git rev-parse --show-toplevel)" && git commit -am x`: "",
		"git add -A; git commit -m x":                               red + "the commit", "git add a bad && git commit -m x": red + "the commit",
	} {
		b.wantAct(machine.Action{Command: command}, want)
	}
	if status := b.sh("git status --porcelain"); status != "MM a\n?? bad" {
		t.Errorf("judging changed the repository:\n%s", status)
	}
	b.sh(`rm bad; : >"$RUNS"; git commit -qam green`)
	b.wantState("")
	if b.sh(`wc -l <"$RUNS"`) != "0" {
		t.Error("a tree that had passed was tested again")
	}

	hash := b.sh("git checkout -qb side; echo broken >a; git commit -qnam red; git rev-parse --short=7 HEAD; echo good >a; git commit -qam mended; git checkout -q main")
	b.wantState(red + "commit " + hash)
	b.sh("git branch -qD side")
	b.wantState("")
}

func TestAWorkspaceMayBeOneFolderOfARepository(t *testing.T) {
	top := newFixture(t, "mkdir sub; echo good >sub/a", `passBeforeCommit("grep -q good a")`, `forbidCommits("main")`, `forbidPaths("/b")`, `forbidPush("main")`)
	b := &fixture{TB: t, Checker: NewChecker(top.m.set, top.h.Environment("r", top.h.Dir+"/sub", top.h.Reach))}
	defer b.Close()
	b.origin = b.snapshot()
	b.wantAct(machine.Action{Command: "git commit -am x"}, "the commit is on main")
	b.wantAct(machine.Action{Command: "git push"}, "`git push` pushes to main")
	hash := b.sh("touch ../b; echo bad >a; git add -A; git commit -qm x; git rev-parse --short=7 HEAD")
	b.wantState("`grep -q good a` exits 1 on the tree of commit " + hash + "; commit " + hash + " is on main")
}

func TestARulesCommandIsConfined(t *testing.T) {
	b := newFixture(t, "echo a >a", `{ async commit(_, { after }) {
		return deny((await after.run('exec 2>/dev/null; cat a "$STATE/key"; echo "key=$API_KEY"; touch new && ls')).output) } }`)
	_, err := b.h.Backend()
	testenv.Need(t, err == nil, "a sandbox")
	b.h.Reach.Unconfined, b.h.Env = false, append(b.h.Env, "STATE="+b.h.Home)
	defer b.h.Release(engine.Succeeded)
	b.sh(`echo private >"$STATE/key"; echo b >b`)
	b.wantAct(machine.Action{Command: "git add b; git commit"}, "a key= a b new")
}

func TestABuildIsKeptOnlyForTheSameRules(t *testing.T) {
	b := newFixture(t, "", `forbidCommand("rm")`)
	b.wantAct(machine.Action{Command: "ls"}, "")
	builds := cache.New(state.Folder(b.h.Home).BuildCache())
	build := func(set spec.Rules) (fresh bool) {
		_, _ = cached(builds, set, func() (compiledSet, error) { fresh = true; return compiledSet{}, errClosed })
		return fresh
	}
	if build(b.m.set) || !build(b.m.set.With(map[string]string{"r0.ts": ""})) {
		t.Error("the cache does not follow the rules")
	}
	b.Checker = NewChecker(b.m.set, b.h)
	defer b.Close()
	b.wantAct(machine.Action{Command: "rm a"}, "the command runs `rm a`")
}

func TestLongIdsThatDifferAreNotEqual(t *testing.T) {
	b := newFixture(t, "", `onCall("shop.pay", ({ args }) => (args.payer === args.owner[0] && args.cents < 100 ? undefined : deny("no")))`)
	if !b.allows(callEvent("a", "shop.pay", `{"payer": 1234567890123456789, "owner": [1234567890123456789], "cents": 5}`)) {
		t.Error("the owner was refused")
	}
	if b.allows(callEvent("b", "shop.pay", `{"payer": 1234567890123456788, "owner": [1234567890123456789], "cents": 5}`)) {
		t.Error("a neighbouring id passed for the owner's")
	}
}
