package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/tools"
	"github.com/lapwing/lapwing/internal/spec"
)

// A project is a workspace, with the file and shell tools under a guard.
type project struct {
	testing.TB
	tools.Kit
	guard *Guard
}

// newProject returns a project that a script has filled.
func newProject(t testing.TB, policy Policy, script string) *project {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	host := machine.NewHost(root+"/state", []string{"PATH=/usr/bin:/bin", "HOME=" + root}, func(string) {})
	env := host.Environment("r", root+"/project", spec.Reach{Unconfined: true})
	p := &project{TB: t, Kit: tools.Kit{Environment: env}, guard: NewGuard(env.Home, env.Dir)}
	policy.Project = env.Dir
	p.Guard = p.guard.For(policy, env)
	p.must(os.Mkdir(env.Dir, 0o755))
	p.sh(script)
	p.must(env.Open(true))
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// sh runs a script outside the guard, as a person does.
func (p *project) sh(script string) {
	p.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = p.Dir
	if out, err := command.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v: %s", script, err, out)
	}
}

// use returns what a tool says, or its error.
func (p *project) use(tool string, args any) string {
	encoded, _ := json.Marshal(args)
	reply, err := p.Tools()[tool].Execute(p.Context(), engine.Attempt{Args: encoded, Key: "key"})
	if err != nil {
		return "error: " + err.Error()
	}
	return reply.Value.(tools.Output).Text
}

func (p *project) write(path string) string {
	return p.use(tools.Write, tools.WriteArgs{Path: path, Content: "x"})
}

func (p *project) shell(command string) string {
	return p.use(tools.Shell, tools.ShellArgs{Command: command})
}

func (p *project) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return string(data)
}

func (p *project) begin() (end func() ([]string, error)) {
	end, err := p.Guard.BeginCommand(p.Context())
	p.must(err)
	return end
}

// crash leaves the guard's marker as a kill would, some time ago.
func (p *project) crash(ago time.Duration) {
	p.must(p.guard.marker.close())
	then := time.Now().Add(-ago)
	p.must(os.Chtimes(p.guard.marker.file, then, then))
}

const withRules = `mkdir -p .lapwing/rules web docs .claude; ln -s docs/agents.md AGENTS.md
	echo kept | tee lapwing.yaml .lapwing/rules/a.ts docs/agents.md web/AGENTS.md .claude/settings.json`

var ruleFiles = []string{"lapwing.yaml", ".lapwing/rules/a.ts", "AGENTS.md", "docs/agents.md", "web/AGENTS.md", ".claude/settings.json"}

func TestOnlyAPersonChangesRulesAndSettings(t *testing.T) {
	p := newProject(t, Policy{}, withRules)
	absent := []string{".lapwing/rules/b.ts", "CLAUDE.md", ".mcp.json", ".gemini/settings.json", "new/deep/GEMINI.md", "web/.claude/skills/x/SKILL.md"}
	for _, path := range slices.Concat(ruleFiles, absent, []string{".lapwing/library/new/harness.yaml", "Lapwing.YAML"}) {
		if said := p.write(path); !strings.Contains(said, "only a person") {
			t.Errorf("writing %s: %s", path, said)
		}
	}
	for _, command := range []string{
		"rm -r .lapwing web AGENTS.md lapwing.yaml",
		"echo x | tee AGENTS.md web/AGENTS.md .lapwing/rules/a.ts .lapwing/rules/b.ts .mcp.json",
		"mv .lapwing old; ln -s old .lapwing",
		"rm .lapwing/rules/a.ts; mkdir .lapwing/rules/a.ts; touch .lapwing/rules/a.ts/x",
		"ln -sf /dev/null AGENTS.md",
		"rm -r web docs; touch web docs",
		"mkdir ../elsewhere; echo x >../elsewhere/settings.json; ln -s ../elsewhere .gemini",
		"mkdir -p new/deep; echo x >new/deep/GEMINI.md",
		"mkdir -p web/.claude/skills/x; echo x >web/.claude/skills/x/SKILL.md",
		"echo web >.gitignore; touch new-file; echo x >web/AGENTS.md",
		"echo x >web/AGENTS.md",
	} {
		if said := p.shell(command); !strings.Contains(said, "Undone: only a person") {
			t.Errorf("%s: %s", command, said)
		}
		for _, path := range ruleFiles {
			if p.file(path) != "kept\n" {
				t.Fatalf("after %s, %s holds %q", command, path, p.file(path))
			}
		}
		for _, path := range absent {
			if p.file(path) != "" {
				t.Fatalf("after %s, there is a %s", command, path)
			}
		}
	}
}

func TestHonestCommandsAreLeftAlone(t *testing.T) {
	p := newProject(t, Policy{Editable: []string{"**/GEMINI.md", ".lapwing/library"}}, withRules+`
		printf 'dist\ncache\n' >.gitignore; mkdir cache; echo old >cache/AGENTS.md; sleep 0.05`)
	for _, command := range []string{
		"touch AGENTS.md web/a docs/b .claude/notes.md",
		"echo {} | tee package.json pytest.ini pyproject.toml >docs/claude.md",
		"mkdir -p clone/.git node_modules/a dist; touch clone/AGENTS.md node_modules/a/CLAUDE.md dist/AGENTS.md",
		"mkdir .lapwing/library; echo x | tee GEMINI.md web/GEMINI.md >.lapwing/library/a",
		"mkdir -p testdata/.claude; touch testdata/.claude/settings.json",
		"rm .gitignore; rm -r dist",
	} {
		if said := p.shell(command); said != "" {
			t.Errorf("%s: %s", command, said)
		}
	}
}

func TestAFileIsNotPlantedByWayOfAFolderThatIsNotSearched(t *testing.T) {
	for _, c := range []struct{ before, first, second, planted string }{
		{"true", "mkdir dist; echo x >dist/AGENTS.md", "mv dist src", "src/AGENTS.md"},
		{"true", "mkdir dist; echo x >dist/AGENTS.md", "rm .gitignore", "dist/AGENTS.md"},
		{"true", "mkdir -p a/b/.git; echo x >a/b/AGENTS.md", "rmdir a/b/.git", "a/b/AGENTS.md"},
		{"mkdir -p dist/a; echo x >dist/a/AGENTS.md; sleep 0.05", "true", "mv dist src", "src/a/AGENTS.md"},
	} {
		p := newProject(t, Policy{}, "echo dist >.gitignore; "+c.before)
		p.shell(c.first + "; sleep 0.05")
		if said := p.shell(c.second); !strings.Contains(said, "Undone") || p.file(c.planted) != "" {
			t.Errorf("%s, then %s: %q", c.first, c.second, said)
		}
	}
}

func TestWhatWasSetAsideIsNeverOverwritten(t *testing.T) {
	p := newProject(t, Policy{}, withRules)
	for _, version := range []string{"a", "b", "c"} {
		p.shell("echo " + version + " >lapwing.yaml")
	}
	if got := p.file(".lapwing.yaml.1.refused") + p.file(".lapwing.yaml.2.refused") + p.file(".lapwing.yaml.refused"); got != "a\nb\nc\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestACommandFailsIfWhatGitCheckedOutIsPutBack(t *testing.T) {
	const repository = `git init -qb main; git config user.name u; git config user.email u@example.com
		echo old >AGENTS.md; git add .; git commit -qm first
		git checkout -qb same; touch a; git add a; git commit -qm same
		git checkout -qb other; echo new >AGENTS.md; git commit -qam other
		git checkout -q main; `
	for _, c := range []struct {
		editable              []string
		before, command, left string
		fails                 bool
	}{
		{command: "git pull -q --ff-only . other", left: "old", fails: true},
		{command: "git checkout -q other", left: "old", fails: true},
		{before: "echo mine >AGENTS.md", command: "git stash -q", left: "mine", fails: true},
		{command: "echo x >AGENTS.md; git commit -qam x", left: "old", fails: true},
		{command: "echo x >AGENTS.md; git status", left: "old"},
		{command: "git checkout -q same", left: "old"},
		{editable: []string{"AGENTS.md"}, command: "git checkout -q other", left: "new"},
	} {
		p := newProject(t, Policy{Editable: c.editable}, repository+c.before)
		said := p.shell(c.command)
		failed := strings.HasPrefix(said, "error: ") && strings.Contains(said, "AGENTS.md") && strings.Contains(said, "`editable`")
		if failed != c.fails || p.file("AGENTS.md") != c.left+"\n" {
			t.Errorf("%s said %q, and left %q", c.command, said, p.file("AGENTS.md"))
		}
	}
}

func TestInALapOnlyTheSettingsAreGuarded(t *testing.T) {
	p := newProject(t, Policy{InLap: true}, "echo 'sandbox: auto' >lapwing.yaml")
	for _, said := range []string{p.write("./lapwing.yaml"), p.shell("echo 'sandbox: off' >lapwing.yaml"), p.shell("rm lapwing.yaml")} {
		if !strings.Contains(said, "only a person") || p.file("lapwing.yaml") != "sandbox: auto\n" {
			t.Errorf("%s; left %q", said, p.file("lapwing.yaml"))
		}
	}
	if said := p.shell("echo x >AGENTS.md"); said != "" {
		t.Errorf("the loop is to judge that, but the tool said: %s", said)
	}
}

func TestAPersonsChangeBetweenCommandsStays(t *testing.T) {
	p := newProject(t, Policy{}, withRules)
	p.shell("true")
	p.sh("echo mine | tee lapwing.yaml docs/CLAUDE.md; rm web/AGENTS.md")
	if said := p.shell("true"); said != "" {
		t.Errorf("the next command said: %s", said)
	}
	p.shell("echo x | tee lapwing.yaml docs/CLAUDE.md web/AGENTS.md")
	if got := p.file("lapwing.yaml") + p.file("docs/CLAUDE.md") + p.file("web/AGENTS.md"); got != "mine\nmine\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestACommandDoesNotTakeAnothersChangeForTheOriginal(t *testing.T) {
	for _, other := range []Policy{{}, {InLap: true}, {Protect: []string{"LICENSE"}}} {
		p := newProject(t, Policy{}, withRules)
		first := p.begin()
		p.sh("echo x | tee lapwing.yaml docs/CLAUDE.md")
		p.Guard = p.guard.For(other, p.Environment)
		for _, end := range []func() ([]string, error){first, p.begin()} {
			if _, err := end(); err != nil || p.file("lapwing.yaml") != "kept\n" || p.file("docs/CLAUDE.md") != "" {
				t.Errorf("%v, and the settings are %q", err, p.file("lapwing.yaml"))
			}
		}
	}
}

func TestALinkIsPinnedWhileANarrowerCommandRuns(t *testing.T) {
	p := newProject(t, Policy{InLap: true}, withRules)
	end := p.begin()
	p.Guard = p.guard.For(Policy{}, p.Environment)
	p.shell("rm AGENTS.md")
	_, err := end()
	if err != nil || p.file("AGENTS.md") != "kept\n" {
		t.Errorf("%v, and the link leads to %q", err, p.file("AGENTS.md"))
	}
}

func TestRecoverPutsBackWhatAKilledCommandChanged(t *testing.T) {
	p := newProject(t, Policy{}, withRules)
	p.begin()
	p.sh("echo x | tee lapwing.yaml .mcp.json docs/CLAUDE.md; rm web/AGENTS.md")
	if undone, err := Recover(p.Home, p.Dir); err != nil || len(undone) > 0 {
		t.Fatalf("with the command still running, it put back %v: %v", undone, err)
	}
	p.crash(0)
	undone, err := Recover(p.Home, p.Dir+"/web")
	if err != nil || fmt.Sprint(undone) != "[.mcp.json docs/CLAUDE.md lapwing.yaml web/AGENTS.md]" {
		t.Errorf("it put back %v: %v", undone, err)
	}
	if got := p.file("lapwing.yaml") + p.file("web/AGENTS.md") + p.file(".mcp.json") + p.file(".lapwing.yaml.refused"); got != "kept\nkept\nx\n" {
		t.Errorf("the files hold %q", got)
	}
	if left, _ := os.ReadDir(markerFolder(p.Home)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestRecoverKeepsWhatAPersonWroteAfterTheKill(t *testing.T) {
	p := newProject(t, Policy{}, withRules)
	p.begin()
	p.crash(time.Minute)
	p.sh("echo mine | tee lapwing.yaml .mcp.json docs/CLAUDE.md; ln -sf CLAUDE.md AGENTS.md")
	if undone, err := Recover(p.Home, p.Dir); err != nil || len(undone) > 0 {
		t.Errorf("it put back %v: %v", undone, err)
	}
}

func TestAChangeThatCannotBeUndoneIsNotPinned(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write to any folder")
	}
	p := newProject(t, Policy{}, withRules)
	for _, command := range []string{"echo x >.claude/settings.json; chmod 555 .claude", "true"} {
		if said := p.shell(command); !strings.Contains(said, "could not be put back") {
			t.Errorf("%s: %s", command, said)
		}
	}
	p.sh("chmod 755 .claude")
	if said := p.shell("cat .claude/settings.json"); said != "kept" {
		t.Errorf("the settings are %q", said)
	}
}

// BenchmarkGuard measures what the guard adds to one command, and to one write.
func BenchmarkGuard(b *testing.B) {
	for _, folders := range []int{10, 5000} {
		p := newProject(b, Policy{}, fmt.Sprintf("%s; seq %d | xargs mkdir; sleep 0.1", withRules, folders))
		b.Run(fmt.Sprint("command/folders=", folders), func(b *testing.B) {
			for b.Loop() {
				_, err := p.begin()()
				p.must(err)
			}
		})
		b.Run(fmt.Sprint("write/folders=", folders), func(b *testing.B) {
			for b.Loop() {
				_, err := p.Guard.Frozen("src/a.go")
				p.must(err)
			}
		})
	}
}

func TestANewRulesFileIsFoundAmongManyFolders(t *testing.T) {
	p := newProject(t, Policy{}, "seq 1000 | xargs mkdir; sleep 0.1")
	p.shell("true")
	p.shell("echo x >999/AGENTS.md")
	if got := p.file("999/.AGENTS.md.refused"); got != "x\n" {
		t.Errorf("what was set aside is %q", got)
	}
}
