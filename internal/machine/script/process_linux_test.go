package script

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/machine/script/child"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

const roleVariable = "LAPWING_TEST_PARENT_OF"

// childOf waits for the process to have a child whose argv[0] is or ends in name.
func childOf(parent int, name string) int {
	for ; ; time.Sleep(5 * time.Millisecond) {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, stat := range stats {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(stat)))
			if inspect(pid).parent == parent {
				argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				if program, _, _ := strings.Cut(string(argv), "\x00"); strings.HasSuffix(program, name) {
					return pid
				}
			}
		}
	}
}

type status struct {
	alive         bool
	parent, ticks int
}

func inspect(pid int) (p status) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	if fields := strings.Fields(rest); len(fields) > 11 {
		p.alive = fields[0] != "Z"
		p.parent, _ = strconv.Atoi(fields[1])
		p.ticks, _ = strconv.Atoi(fields[11])
	}
	return p
}

func TestChildrenDieWithTheirParent(t *testing.T) {
	if role := os.Getenv(roleVariable); role != "" {
		go func() { fmt.Println(childOf(os.Getpid(), role)) }()
		if role == checkerName {
			t.Fatal(Check(t.Context(), typeBomb(), testLibrary))
		}
		t.Fatal(Start(build(t, plan(`Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)`)), Limits{CPU: time.Minute}))
	}
	compiler := testenv.Checker(t, Checker)
	for _, role := range []string{child.Name, checkerName} {
		parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		parent.Env = []string{roleVariable + "=" + role, checkerVariable + "=" + compiler, "TMPDIR=" + t.TempDir()}
		out, err := parent.StdoutPipe()
		must(t, err)
		must(t, parent.Start())
		var pid int
		_, err = fmt.Fscan(bufio.NewReader(out), &pid)
		must(t, err)
		for inspect(pid).alive && inspect(pid).ticks < 30 { // until it is well into its endless work
			time.Sleep(5 * time.Millisecond)
		}
		must(t, parent.Process.Kill())
		_ = parent.Wait()
		for patience := time.Now().Add(10 * time.Second); inspect(pid).alive; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(patience) {
				t.Fatalf("%s outlived its parent; killing it: %v", role, syscall.Kill(pid, syscall.SIGKILL))
			}
		}
	}
}

func TestTheChildIsApart(t *testing.T) {
	t.Setenv("SOME_API_KEY", "made-up")
	vm := start(t, `receive(send)`, Limits{})
	pid := childOf(os.Getpid(), child.Name)
	if env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); string(env) != "TZ=UTC\x00" {
		t.Errorf("its environment is %q, %v", env, err)
	}
	if group, err := syscall.Getpgid(pid); group != pid {
		t.Errorf("it is in process group %d, %v, where Ctrl-C would reach it", group, err)
	}

	must(t, syscall.Kill(pid, syscall.SIGKILL))
	_, err := send(vm, "anyone?")
	if _, scripts := errors.AsType[*Fault](err); err == nil || scripts || !strings.Contains(err.Error(), "killed") {
		t.Errorf("after a kill, got %v", err)
	}
}

func TestHugeStackFramesCountAsMemory(t *testing.T) {
	vm := start(t, `receive(() => {
  const names = Array.from({ length: 30000 }, (_, i) => "v" + i);
  const f = Function("f", "depth", "var " + names + "; if (depth) f(f, depth - 1); for (;;) {}");
  f(f, 1500);
})`, Limits{Memory: 16 << 20, CPU: time.Minute})
	if _, err := send(vm, "go"); !errors.Is(err, ErrMemory) {
		t.Errorf("got %v", err)
	}
}
