package gate

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/sandbox"
)

// files are edits to a workspace, by path. An empty file is removed.
type files map[string]string

// A project is a workspace behind a gate, driven as the loop drives it.
type project struct {
	*testing.T
	Host
	live []string
}

func newProject(t *testing.T, start files, env ...string) *project {
	p := &project{T: t}
	p.Dir, p.Scratch = t.TempDir(), filepath.Join(t.TempDir(), "Application Support")
	p.must(os.Mkdir(p.Scratch, 0o700))
	p.Env = slices.Concat(os.Environ(), []string{"PYTHONDONTWRITEBYTECODE=1"}, env)
	p.Live = func(line string) { p.live = append(p.live, line) }
	p.Shell = func(ctx context.Context, script string, env []string, out io.Writer) (sandbox.Exit, error) {
		return sandbox.Run(ctx, sandbox.Command{Args: sandbox.Shell(script), Dir: p.Dir, Env: slices.Concat(p.Env, env), Stdout: out, Stderr: out})
	}
	p.HiddenShell = p.Shell
	p.write(start)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(edits files) {
	p.Helper()
	for name, content := range edits {
		path := filepath.Join(p.Dir, name)
		if content == "" {
			p.must(os.RemoveAll(path))
			continue
		}
		p.must(os.MkdirAll(filepath.Dir(path), 0o755))
		p.must(os.WriteFile(path, []byte(content), 0o644))
	}
}

// run runs the gate. Its first run is the baseline. Results and the roll pass
// through JSON, as they do through the journal.
func (p *project) run(checks ...Check) Result {
	p.Helper()
	result, err := Run(p.Context(), p.Host, checks)
	p.must(err)
	result = journaled(p, result)
	if p.Roll == nil {
		p.Roll = journaled(p, NewRoll(result))
	}
	return result
}

func journaled[T any](p *project, value T) (read T) {
	p.Helper()
	data, err := json.Marshal(value)
	p.must(err)
	p.must(json.Unmarshal(data, &read))
	return read
}

// plain returns what a script prints with no gate around it.
func (p *project) plain(script string) string {
	p.Helper()
	var out strings.Builder
	_, err := p.Shell(p.Context(), script, nil, &out)
	p.must(err)
	return strings.TrimRight(out.String(), "\n")
}

// A lap is some edits, on top of those before, and why the check is then red.
type lap struct {
	edits files
	why   string
}

const green = ""

// A story is a check and its laps, of which the first is the baseline.
type story struct {
	check Check
	laps  []lap
}

func tell(t *testing.T, start files, env []string, stories map[string]story) {
	t.Parallel()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, start, env...)
			for n, lap := range s.laps {
				p.write(lap.edits)
				result := p.run(s.check)
				if why := result.Checks[0].Why; why != lap.why || result.Green != (why == green) {
					t.Fatalf("lap %d: got %q, want %q\n%s\n%s", n, why, lap.why, result.Failing(), result.Checks[0].Digest)
				}
			}
		})
	}
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, want := range want {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
