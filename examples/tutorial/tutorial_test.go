package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/lapwing/lapwing/internal/testkit/mockmodel"
)

const (
	trail = `1. load -> compute: changed Accounts, Phase
2. compute -> segment: changed Overall, Phase
`
	figures = "Churn: 30% overall\n  basic: 67%\n  pro: 25%\n  enterprise: 0%\n"
	rest    = "3. segment -> report: changed Phase, Segments\n4. report -> end: changed Phase, Report\n" + figures
)

// TestTutorial builds the tutorial as a module outside the repository, and runs each chapter.
func TestTutorial(t *testing.T) {
	program := buildOutside(t)
	manual, err := os.ReadFile("../../docs/reference/go.md")
	must(t, err)
	env := []string{"LAPWING_HOME=" + t.TempDir()}
	run := func(t *testing.T, more []string, exit int, args ...string) string {
		t.Helper()
		c := exec.Command(program, args...)
		c.Dir, c.Env = t.TempDir(), append(more, env...)
		out, _ := c.CombinedOutput()
		t.Logf("tutorial %s\n%s", strings.Join(args, " "), out)
		if c.ProcessState.ExitCode() != exit {
			t.Fatalf("%s, want exit %d", c.ProcessState, exit)
		}
		return regexp.MustCompile(`run \w+:`).ReplaceAllString(string(out), "run ID:")
	}
	// shown also holds the manual to what is really printed.
	shown := func(t *testing.T, got string, wants ...string) {
		t.Helper()
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("the output lacks:\n%s", want)
			}
			for line := range strings.Lines(want) {
				if !strings.Contains(string(manual), line) {
					t.Errorf("docs/reference/go.md lacks %q", line)
				}
			}
		}
	}

	t.Run("report", func(t *testing.T) { shown(t, run(t, nil, 0, "report"), trail+rest) })
	t.Run("watchdog", func(t *testing.T) {
		shown(t, run(t, nil, 1, "watchdog"), "10. compute -> compute: changed nothing\nrun ID: exhausted (steps) at step compute: the steps budget is used up: 10 of 10\n")
	})
	t.Run("deadline", func(t *testing.T) {
		shown(t, run(t, nil, 1, "deadline"), trail+"run ID: exhausted (time) at step segment: the time budget is used up: ")
	})
	t.Run("resume", func(t *testing.T) {
		shown(t, run(t, nil, -1, "crash", "may"), "(fetching the accounts of May)\n(mailing the report)\n")
		out := run(t, nil, 0, "resume", "may")
		shown(t, out, "4. report -> end: called mail; changed Phase, Report\n"+figures)
		if strings.Contains(out, "ing the") {
			t.Error("a call was made again")
		}
	})
	for _, c := range []struct {
		script string
		exit   int
		want   string
	}{
		{"compute segment report", 0, "3. segment -> report: called model; changed Phase, Segments\n4. report -> end: changed Phase, Report\n" + figures},
		{"compute", 1, "exhausted (steps) at step compute"},
		{"report", 1, `failed (error): step report: it broke the invariant "no report without segments"`},
		{"delete", 1, `failed (denied): step load: it chose "delete", and its edges lead only to ["compute" "segment" "report"]`},
	} {
		t.Run("a scripted model says "+c.script, func(t *testing.T) {
			var script []mockmodel.Reply
			for word := range strings.FieldsSeq(c.script) {
				script = append(script, mockmodel.Reply{Text: word + "\n"})
			}
			shown(t, run(t, mockmodel.Start(t, script...).Env(), c.exit, "model", "anthropic/scripted"), c.want)
		})
	}
}

// buildOutside gives the module the repository's requirements, so that it builds from the caches alone.
func buildOutside(t *testing.T) string {
	repository, err := filepath.Abs("../..")
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(".")))
	must(t, os.Remove(filepath.Join(dir, "tutorial_test.go")))
	ours, err := os.ReadFile(filepath.Join(repository, "go.mod"))
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(repository, "go.sum"))
	must(t, err)
	module, err := modfile.Parse("go.mod", ours, nil)
	must(t, err)
	path := module.Module.Mod.Path
	must(t, module.AddModuleStmt("example.com/churn"))
	must(t, module.AddRequire(path, "v0.0.0"))
	must(t, module.AddReplace(path, "", repository, ""))
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), modfile.Format(module.Syntax), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644))

	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "churn")
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "churn")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
