package sim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var tryBreaks = flag.Bool("breaks", false, "build the engine with deliberate breaks, and check that each is caught")

type patch struct{ name, file, old, new, complaint string }

// breaks are patches to the real source. So that one build serves for all, BROKEN
// stands for a condition that is true only while that break is being tried.
var breaks = []patch{
	{"a receipt is written before its effect", "engine/path.go",
		"	r.launch(func() func() {\n		reply, err := p.tool.Execute(",
		"	if BROKEN && p.tool.Class.Irreversible() {\n r.finish(p, Record{})\n r.account.release(meter.initial.Plus(Usage{Effects: effects}))\n r.launch(func() func() { _, _ = p.tool.Execute(r.grace, attempt); return func() {} })\n return\n}\n$0",
		`its record on disk was "receipt"`},
	{"an effect is sent before its intent is on disk", "engine/run.go",
		"func (r *Run) flush() {\n", "$0 if BROKEN {\n for _, do := range r.after { do() }\n r.after = nil\n}\n",
		"its record on disk was"},
	{"a key changes on retry", "engine/path.go",
		"	a.Left, a.Enforced =", "if BROKEN { a.Key += fmt.Sprint(a.Number) }\n$0", "changed its key"},
	{"an effect in doubt is sent again", "engine/doubt.go",
		"	case c.opaque():\n", "case BROKEN && c.opaque():\n$0", "was repeated"},
	{"an effect in doubt is taken as done", "engine/doubt.go",
		"			case found:\n", "case found || BROKEN:\n", "happened 0 times"},
	{"a key is trusted past its time to live", "engine/doubt.go",
		"case c.class == Keyed &&", "$0 !BROKEN &&", "was repeated"},
	{"a lookup is believed while the request is in flight", "engine/doubt.go",
		"tool.InFlight > 0", "$0 && !BROKEN", "was repeated"},
	{"a lookup is believed while a frozen owner may wake", "engine/doubt.go",
		"case p.entry.stray &&", "$0 !BROKEN &&", "was repeated"},
	{"a budget is not checked", "engine/ledger.go",
		"if need[d] == 0 ||", "$0 BROKEN && d == Effects ||", "past a budget"},
	{"a crash refunds what was under way", "engine/writer.go",
		"// its owner died\n", "$0 if BROKEN {\n for _, c := range w.sortedCalls(func(c *entry) bool { return c.reserved != Usage{} && c.receipt == nil }) {\n" +
			"w.record(Record{Kind: KindFault, Call: c.name, Doubt: true})\n}\n}\n", "is charged|past a budget"},
	{"a child does not draw on its parent's budget", "engine/ledger.go",
		"			limit := at.budget.Max(d)\n", "$0 if BROKEN && at != a { break }\n", "past a budget"},
	{"a child's grant is not checked", "engine/child.go",
		"if !slices.Contains(r.start.Grant, tool)", "$0 && !BROKEN", "which its parent lacks"},
	{"a parent's rules do not bind its child", "engine/child.go",
		"	return w.drive(parent.ctx,", "if BROKEN { d.rules = ruleChain{} }\n$0", "without authority"},
	{"an approval is not waited for", "engine/permit.go",
		`	case why == "":`, `	case why == "" || BROKEN && !r.defersApproval(p):`, "without authority"},
	{"results come in another order on a replay", "engine/flow.go",
		"	if p.err != nil {\n		return math.MinInt64", "	if p.err != nil || BROKEN {\n		return math.MinInt64", "replay diverged"},
	{"a loop takes its agent's word", "flow/loop/judge.go",
		"	return step == verdict.Verified ||", "$0 BROKEN ||", "without its gate"},
	{"a changed expectation needs no person", "gate/verdict/findinglog.go",
		"	case len(open) > 0", "$0 && !BROKEN", "without its gate"},
	{"work that no test shows needs no person", "gate/verdict/findinglog.go",
		"	case proofOptional", "$0 || BROKEN", "without its gate"},
	{"a person's edit does not join the base", "flow/loop/person.go",
		"	if j == nil", "$0 || BROKEN", "a person's edit"},
	{"a task lands without the gates of those before it", "flow/loop/queue.go",
		"	startCall(q.Start, t.step(StepMerge,", "if BROKEN { args.Checks = t.checks }\n$0", "fails the gate of a task that has landed"},
	{"two tasks land at once", "flow/loop/queue_branch.go",
		"return !b.landing &&", "return (!b.landing || BROKEN) &&", "not judged on top of the branch"},
	{"an agent leaves on a stale check", "flow/agent/verify.go",
		"|| item.stale && leaving", "$0 && !BROKEN", "without its gate"},
	{"an error reply proves that nothing happened", "engine/path.go",
		"!failure.Unsure &&", "(!failure.Unsure || BROKEN) &&", "was repeated|happened 1 times"},
	{"a retry is in no doubt about the attempt before it", "engine/reopen.go",
		"if earlier == nil || !earlier.unsure() ||", "$0 BROKEN ||", "was repeated|happened 1 times"},
	{"effects on one fact take no turns", "engine/turns.go",
		`if fact == "" || !r.needsTurn(p)`, "$0 || BROKEN", "both passed on one fact"},
	{"a skim leaves out what its omitted calls have spent", "engine/history.go",
		"		h.account.charge(tally.Charged)\n", "if !BROKEN { $0 }\n", "a skim gives"},
	{"an archived call is taken for a new one", "engine/archive.go",
		"		if receipt.Call == name", "$0 && !BROKEN", "was repeated|replay diverged|a skim gives"},
	{"a repair keeps a key that was refused", "engine/path.go",
		"c.refusals > 0", "$0 && !BROKEN", "a key that was refused"},
}

// planBreaks show only in histories with plans.
var planBreaks = []patch{
	{"a preview makes its effects", "engine/preview.go",
		"if p.StandIn == nil && r.holds(p)", "$0 && !BROKEN", "sent in a preview"},
	{"an effect needs no entry", "engine/list.go",
		"if !r.start.Listed ||", "$0 BROKEN ||", "without a signed entry"},
	{"an entry is not used up", "engine/list.go",
		"		list.count(key, -1)\n", "if !BROKEN { $0 }\n", "without a signed entry|was repeated"},
	{"a resume forgets which entries are taken", "engine/list.go",
		`case r.Entry == ""`, "$0, BROKEN", "without a signed entry|was repeated"},
	{"an entry that is struck out is signed", "engine/list.go",
		"	l.strikes.add(q.strikes)\n", "if BROKEN { q = &request{keys: q.keys, further: q.further, decision: &Decision{Kind: q.decision.Kind}} }\n$0",
		"without a signed entry|was repeated"},
	{"a child is not held to its parent's list", "engine/child.go",
		"	d := childDrive{", "if BROKEN { start.Listed = false }\n$0", "without a signed entry"},
	{"a child that failed starts afresh", "engine/reopen.go",
		"if earlier == nil || earlier.retried ||", "$0 BROKEN ||", "was repeated"},
	{"a child that its plan retries starts afresh", "engine/child.go",
		"ended.Acted = r.hasActed(child)", "$0 && !BROKEN", "was repeated"},
	{"a run does not see the identities of others", "engine/once.go",
		"if c.run != r.id &&", "$0 !BROKEN &&", "was repeated|happened 1 times"},
	{"calls for one identity take no turns", "engine/once.go",
		"	if !r.takeIdentity(p)", "if !BROKEN && !r.takeIdentity(p)", "was repeated|happened 1 times"},
	{"a repaired plan's new effects need no person", "flow/plan/repair.go",
		"	if g.known[call.Name]", "$0 || BROKEN", "was repeated"},
}

// overlay writes the patched files, and returns the file that tells go of them.
func overlay(t *testing.T) string {
	dir, sources := t.TempDir(), map[string]string{}
	for _, b := range slices.Concat(breaks, planBreaks) {
		path, err := filepath.Abs(filepath.Join("../..", b.file))
		must(t, err)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(t, err)
			sources[path] = string(source)
		}
		if n := strings.Count(sources[path], b.old); n != 1 {
			t.Fatalf("%s: its patch fits %s in %d places, and must in one", b.name, b.file, n)
		}
		patch := strings.NewReplacer("$0", b.old, "BROKEN", fmt.Sprintf("(broken == %q)", b.name)).Replace(b.new)
		sources[path] = strings.Replace(sources[path], b.old, patch, 1)
		sources[filepath.Join(filepath.Dir(path), "broken.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar broken = os.Getenv(\"BROKEN\")\n", filepath.Base(filepath.Dir(b.file)))
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(map[string]any{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	return filepath.Join(dir, "overlay.json")
}

var caught = regexp.MustCompile(`(?s)broken: (.*)To play it again: .* -seed (\d+)`)

func TestBreaks(t *testing.T) {
	patches := overlay(t)
	if !*tryBreaks {
		t.Skip("every patch applies; -breaks tries them, which takes a second build")
	}
	program := filepath.Join(t.TempDir(), "broken.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", patches, "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	simulate := func(name, flow, histories string) ([]byte, error) {
		cmd := exec.Command(program, "-test.run", "TestHistories", "-flow", flow, "-histories", histories)
		cmd.Env = append(os.Environ(), "BROKEN="+name)
		return cmd.CombinedOutput()
	}
	if out, err := simulate("", "", "200"); err != nil {
		t.Fatalf("with nothing broken: %v\n%s", err, out)
	}
	for _, b := range slices.Concat(breaks, planBreaks) {
		t.Run(b.name, func(t *testing.T) {
			flow := ""
			if slices.Contains(planBreaks, b) {
				flow = "plan"
			}
			out, _ := simulate(b.name, flow, "5000")
			found := caught.FindSubmatch(out)
			if found == nil || !regexp.MustCompile(b.complaint).Match(found[1]) {
				t.Fatalf("it was not caught for %q:\n%s", b.complaint, out)
			}
			t.Logf("seed %s: %s", found[2], strings.SplitN(string(found[1]), "\n", 2)[0])
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
