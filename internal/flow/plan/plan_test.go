package plan

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/flow/program"
	"github.com/lapwing/lapwing/internal/testkit/flowtest"
)

func newProject(t *testing.T, archive string, env ...string) *flowtest.Project {
	p := flowtest.New(t, archive, env...)
	p.Register(program.Flow, Flow)
	p.Register(loop.Name, loop.Flow)
	return p
}

// create records a run of a plan with the given body, which may use files, a shell and loops.
// It skips the type check, which needs another program.
func create(p *flowtest.Project, body string, flags ...string) string {
	p.Helper()
	s := p.Settings(flags...)
	source, err := program.FromText(fmt.Sprintf(`import { files, log, loop, now, sh } from "lapwing";
		export const uses = ["files", "sh", "loop"];
		export default async function () { %s }`, body))
	p.Must(err)
	plan := program.Program{World: WorldOf(s), Source: source, Rules: s.Rules}
	p.Must(PinSettings(&plan.World, s))
	grant, err := plan.Grant(nil)
	p.Must(err)
	start, err := plan.Start(grant, program.Budget(s.Budget))
	p.Must(err)
	return p.Create(start)
}

func returns(t *testing.T, status engine.Status, want string) {
	t.Helper()
	if got := string(status.Output); !strings.Contains(got, want) {
		t.Errorf("the plan returned %s, want %s in it", got, want)
	}
}

func TestAPlanWorksOnFilesAndReturnsAValue(t *testing.T) {
	p := newProject(t, "-- names --\nbea\nal\n")
	id := create(p, `
		const { output } = await sh("sort names");
		await files.write("sorted", output);
		return output.split("\n");`)
	returns(t, p.Drive(id, "succeeded/completed"), `["al","bea"]`)
	p.Holds("sorted", "al\nbea")
}

func TestAPlanCannotChangeFrozenFiles(t *testing.T) {
	frozen := []string{"lapwing.yaml", ".claude/settings.json", ".mcp.json", "GEMINI.md", "web/AGENTS.md", "golden/a"}
	p := newProject(t, "")
	id := create(p, fmt.Sprintf(`
		let refused = 0;
		for (const path of %q.split(" ")) {
			await files.write(path, "x").catch(() => refused++);
			await sh("mkdir -p .; echo x >" + path);
		}
		return refused;`, strings.Join(frozen, " ")), "protect", "golden")
	returns(t, p.Drive(id, "succeeded/completed"), fmt.Sprint(len(frozen)))
	for _, path := range frozen {
		p.Holds(path, "")
	}
}

func TestAPlanMayChangeEditableFilesAndRunnersConfiguration(t *testing.T) {
	p := newProject(t, "-- package.json --\n{}\n-- pytest.ini --\n-- AGENTS.md --\n")
	id := create(p, `
		for (const path of ["package.json", "pytest.ini", "AGENTS.md", "docs/claude.md"]) {
			await files.write(path, "a");
			await sh("printf b >>" + path);
		}`, "editable", "AGENTS.md")
	p.Drive(id, "succeeded/completed")
	for _, path := range []string{"package.json", "pytest.ini", "AGENTS.md", "docs/claude.md"} {
		p.Holds(path, "ab")
	}
}

func TestARulesObjectionShowsNoSecret(t *testing.T) {
	const key = "sk-made-up-0123456789"
	p := newProject(t, `-- .lapwing/rules/no-todos.ts --
import { deny, rule } from "lapwing";
export default rule({
  sentence: "Leave no TODO.",
  check: { change: (files) => files.flatMap((file) => file.added).filter(({ text }) => text.includes("TODO")).map(({ text }) => deny(text)) },
  allow: [],
});
`, "SHOP_API_KEY="+key)
	p.Write("key", key)
	status := p.Drive(create(p, `await sh("(printf 'TODO: rotate '; cat key) >notes");`), "failed/denied")
	if strings.Contains(status.Detail, key) || !strings.Contains(status.Detail, "rotate [secret SHOP_API_KEY]") {
		t.Errorf("the objection is: %s", status.Detail)
	}
}

func TestLoopsInDifferentWorkspacesDoNotWaitForEachOther(t *testing.T) {
	const body = `await loop({ prompt: "Work.", until: "test -f done", agent_cmd: "echo >began; until test -f go; do sleep 0.01; done; touch done" });`
	first := newProject(t, "")
	projects := []*flowtest.Project{first, first.Sibling("")}
	var stopped []<-chan struct{}
	for _, p := range projects {
		stopped = append(stopped, p.DriveInBackground(create(p, body), "succeeded/completed"))
		p.Await("began")
	}
	for i, p := range projects {
		p.Write("go", "")
		<-stopped[i]
	}
}

func TestALoopThatWaitsForItsTurnStopsWithItsPlanAndGoesOn(t *testing.T) {
	p := newProject(t, "")
	id := create(p, `
		const agent = (name: string) => "echo >began; until test -f go; do sleep 0.01; done; touch " + name;
		await Promise.all(["a", "b"].map((name) => loop({ prompt: "Work.", until: "test -f " + name, agent_cmd: agent(name) })));`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		p.Await("began")
	}()
	if status, err := p.Host.Runs.Drive(ctx, id, engine.Options{}); err != nil || status.State != engine.Cancelled {
		t.Fatalf("the plan is %s: %v", status.Outcome, err)
	}
	p.Write("go", "")
	p.Drive(id, "succeeded/completed")
}

func TestAPlanThatPassesItsOwnLimitFails(t *testing.T) {
	p := newProject(t, "")
	status := p.Drive(create(p, `const f = (): number => f() + 1; return f();`), "failed/error")
	if !strings.Contains(status.Detail, "recursed too deeply") {
		t.Errorf("it failed with: %s", status.Detail)
	}
}

func TestAPlanStopsBeforeItCommitsARevertOfAFrozenFile(t *testing.T) {
	p := newProject(t, "-- AGENTS.md --\nold\n")
	id := create(p, `
		await sh("git init -qb main && git add . && git -c user.name=u -c user.email=u@example.com commit -qm first");
		try {
			await sh("echo new >AGENTS.md && git -c user.name=u -c user.email=u@example.com commit -qam second");
		} catch (error) {
			return String(error);
		}`)
	returns(t, p.Drive(id, "succeeded/completed"), "name it in `editable`")
}
