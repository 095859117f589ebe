package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lapwing/lapwing/internal/agent"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/harness"
	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/loop"
	"github.com/lapwing/lapwing/internal/mockmodel"
	"github.com/lapwing/lapwing/internal/model"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testenv"
)

// TestMain lets the test binary be the example itself, or a run that is killed.
func TestMain(m *testing.M) {
	switch role := os.Getenv("TEST_ROLE"); role {
	case "":
		os.Exit(m.Run())
	case "example":
		main()
	default:
		at, _ := strconv.Atoi(role)
		if err := drive(int64(at)); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// process returns this binary in a role, as a new user whose state is in root.
func process(t *testing.T, root, role string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	c := exec.Command(self, args...)
	c.Env = []string{"TEST_ROLE=" + role, "HOME=" + root, "TMPDIR=" + root, "LAPWING_HOME=" + root + "/state", "PATH=" + testenv.WithoutAgents(t, "/usr/bin:"+os.Getenv("PATH"))}
	return c
}

func folder(t *testing.T) string {
	testenv.Programs(t, "python3")
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, sandbox.Discard(root)) })
	return root
}

func TestTheExamplePassesInEachWireFormat(t *testing.T) {
	for _, provider := range []string{"anthropic", "openai", "compat"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			out, err := process(t, folder(t), "example", "--model", provider+"/scripted").CombinedOutput()
			story := out
			for _, event := range []string{"scripted model", "gate red", "shell python3", "read retry.py", "todo not done", "todo verified", "write FIX.md", "gate green", "succeeded (verified)"} {
				var told bool
				if _, story, told = bytes.Cut(story, []byte(event)); !told || err != nil || bytes.Contains(out, []byte("failed:")) {
					t.Fatalf("no %q in its place (%v):\n%s", event, err, out)
				}
			}
		})
	}
}

// A fragile store kills its process just before a write, at an odd count, or just after, at an even one.
type fragile struct {
	*journal.Journal
	left atomic.Int64
}

func (f *fragile) around(write func() error) error {
	moment := func() {
		if f.left.Add(-1) == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	moment()
	defer moment()
	return write()
}

func (f *fragile) Create(run string, b journal.Batch) error {
	return f.around(func() error { return f.Journal.Create(run, b) })
}

func (f *fragile) Append(l *journal.Lease, b journal.Batch) error {
	return f.around(func() error { return f.Journal.Append(l, b) })
}

// drive starts or resumes the example's run, to be killed at the given moment if that is not 0.
func drive(moment int64) error {
	host := harness.NewHost(os.Getenv("LAPWING_HOME"), os.Environ(), func(string) {})
	j, err := journal.Open(host.Home)
	if err != nil {
		return err
	}
	store := &fragile{Journal: j}
	store.left.Store(moment)
	e := &engine.Engine{Store: store, Flows: map[string]engine.Flow{loop.Name: loop.Flow(host), agent.Name: agent.Flow(host)}}
	dir := os.Getenv("HOME") + "/project"
	s, err := spec.Load(dir, "task.md", []spec.Flag{{Name: "model", Values: []string{"anthropic/scripted"}}, {Name: "sandbox", Values: []string{"off"}}})
	if err != nil {
		return err
	}
	start, err := loop.Start(context.Background(), host, s, dir)
	if err != nil {
		return err
	}
	if _, err := e.Create("r", start); err != nil && !errors.Is(err, journal.ErrExists) {
		return err
	}
	status, err := e.Drive(context.Background(), "r", engine.Options{Wait: true})
	if err == nil && (status.State != engine.Succeeded || status.Used[engine.Laps] != 1) {
		err = fmt.Errorf("%s after %d laps: %s", status.Outcome, status.Used[engine.Laps], status.Detail)
	}
	if err == nil {
		_, err = e.Replay("r")
	}
	return err
}

// answered counts the model's replies that are in the journal.
func answered(t *testing.T, root string) (n int) {
	j, err := journal.Open(root + "/state")
	must(t, err)
	defer func() { must(t, j.Close()) }()
	for r := range (&engine.Engine{Store: j}).Records("r/1", 0) {
		if r.Kind == engine.KindReceipt && r.Error != "" {
			t.Errorf("%s: %s", r.Call, r.Error)
		}
		if r.Kind == engine.KindReceipt && r.Tool == model.ToolName {
			n++
		}
	}
	return n
}

// live runs the example, killed at one moment and resumed. It returns the files
// that it ends with, and whether the run got as far as that moment.
func live(t *testing.T, moment int) (files map[string]string, killed bool) {
	root := folder(t)
	must(t, writeProject(root+"/project"))
	run := func(moment int) (asked int, err error) {
		server := mockmodel.Strict{Key: key}.Serve(answer)
		defer server.Close()
		c := process(t, root, strconv.Itoa(moment))
		for name, value := range environment(server) {
			c.Env = append(c.Env, name+"="+value)
		}
		if out, err := c.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%w: %s", err, out)
		}
		return len(server.Requests()), nil
	}
	if _, err := run(moment); err != nil {
		if killed = strings.HasPrefix(err.Error(), "signal: killed"); !killed {
			t.Fatal(err)
		}
	}
	before := answered(t, root)
	asked, err := run(0)
	must(t, err)
	if fresh := answered(t, root) - before; asked != fresh {
		t.Errorf("the resumed run asked the model %d times, for %d new receipts", asked, fresh)
	}

	files = map[string]string{}
	entries, err := os.ReadDir(root + "/project")
	must(t, err)
	for _, e := range entries {
		data, err := os.ReadFile(root + "/project/" + e.Name())
		must(t, err)
		files[e.Name()] = string(data)
	}
	return files, killed
}

func TestKilledAtEveryWriteItEndsWithTheSameFiles(t *testing.T) {
	want, _ := live(t, 0)
	if strings.Count(want["retry.py"], "Jitter only shortens") != 1 || want["FIX.md"] == "" {
		t.Fatalf("the run ended with %q", want)
	}
	const lanes = 2
	for lane := 1; lane <= lanes; lane++ {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			moment := lane
			for ; !t.Failed(); moment += lanes {
				got, killed := live(t, moment)
				if !reflect.DeepEqual(got, want) {
					t.Errorf("the run ended with %q", got)
				}
				if !killed {
					break
				}
			}
			if t.Logf("last moment: %d", moment); moment < 4*len(script) {
				t.Error("too few writes to be the whole run")
			}
		})
	}
}
