package service

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/lapwing/lapwing/internal/text"
)

// The watchdog leads a server's process group, out of reach of the terminal's
// signals. Only Lapwing holds its input open, so however Lapwing ends, the watchdog
// sees it and ends the group.
const (
	watchdogScript = `trap '' HUP INT TERM TTIN TTOU; read _; kill -s TERM 0; sleep 1; kill -s KILL 0`
	killGrace      = time.Second // as the script sleeps
)

// outputKept is how many bytes of what a server printed last are shown with an error.
const outputKept = 2 << 10

// A command says how to start a server.
type command struct {
	argv    []string
	dir     string
	base    environment
	env     map[string]string
	secrets *text.Secrets
	check   func(dir string) error // of the programs there
}

// A process is a running server. As a writer it takes what the server says beside the protocol.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	exited chan struct{} // closed once its whole group has been killed
	// stop asks the server to exit, kills it if it does not, and waits.
	stop func()

	mu    sync.Mutex
	lines text.Lines
	last  text.Last
}

func (c command) start() (*process, error) {
	if err := c.check(c.dir); err != nil {
		return nil, err
	}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Dir = "/"
	watchdog.Env = c.base
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	watchdogInput, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, err
	}
	group := watchdog.Process.Pid // which is nobody else's until the watchdog is waited for
	kill := func() { _ = syscall.Kill(-group, syscall.SIGKILL) }

	p := &process{exited: make(chan struct{}), last: text.Last{Max: outputKept}}
	p.lines = text.Lines{Secrets: c.secrets, Each: p.last.Add}
	if err := p.begin(c, group); err != nil {
		kill()
		_ = watchdog.Wait()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // its state is in ProcessState
		kill()
		close(p.exited)
	}()
	p.stop = sync.OnceFunc(func() {
		for _, ask := range []io.Closer{p.stdin, watchdogInput} {
			_ = ask.Close()
			select {
			case <-p.exited:
			case <-time.After(killGrace):
			}
		}
		kill()
		_ = p.cmd.Process.Kill() // it may have left the group
		<-p.exited
		_ = watchdog.Wait()
		_ = p.stdout.Close()
	})
	return p, nil
}

func (p *process) begin(c command, group int) (err error) {
	// The shell finds the program by the server's own PATH and folder.
	p.cmd = exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, c.argv...)...)
	p.cmd.Dir = c.dir
	p.cmd.Env = slices.Clone(c.base)
	p.cmd.Stderr = p
	p.cmd.WaitDelay = killGrace
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	for _, name := range names(c.env) {
		p.cmd.Env = append(p.cmd.Env, name+"="+c.env[name])
	}
	// Wait would close a pipe from StdoutPipe, and lose a dying server's last replies.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	p.stdout = stdout
	p.cmd.Stdout = theirs
	p.stdin, err = p.cmd.StdinPipe()
	if err != nil {
		_ = stdout.Close()
		return err
	}
	if err := p.cmd.Start(); err != nil {
		_ = stdout.Close()
		return err
	}
	return nil
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lines.Write(b)
}

// outputTail returns the end of what the server printed, to follow an error.
func (p *process) outputTail() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.exited: // before then, half a line may be half a secret
		p.lines.Flush()
	default:
	}
	if words := p.last.String(); words != "" {
		return "; it printed:\n" + text.Quote(words)
	}
	return ""
}
