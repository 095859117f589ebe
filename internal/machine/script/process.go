package script

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/lapwing/lapwing/internal/machine/script/child"
	"github.com/lapwing/lapwing/internal/text"
)

// A process is the child that a VM runs in. It only ever has one program.
type process struct {
	program  Program
	limits   Limits
	greeting []Message // what the program sent while loading

	requests pipe
	replies  *bufio.Reader
	stderr   io.Reader    // read only once the child has ended
	end      func() error // kills the child and waits for it
	expiry   *time.Timer  // ends it while it is idle

	unsent  []byte // frames
	posted  int    // messages among them, since the last write
	writing bool   // a goroutine is writing earlier frames
}

type pipe interface {
	io.Writer
	syscall.Conn
}

func spawn(program Program, limits Limits) (*process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path:        self,
		Args:        []string{child.Name},
		Env:         []string{"TZ=UTC"},
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of the terminal's reach
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	requests, ok := stdin.(pipe)
	if !ok {
		return nil, errors.New("its standard input is not a file")
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p := &process{program: program, limits: limits, requests: requests, stderr: stderr}
	p.replies = bufio.NewReaderSize(replies, child.PipeBuffer)
	p.end = sync.OnceValue(func() error {
		_ = cmd.Process.Kill()
		return cmd.Wait()
	})
	return p, cmd.Start()
}

// offer counts a message, and lets the child begin once there are enough to be worth a write.
func (p *process) offer() {
	p.posted++
	if p.posted >= child.FlushEvery && !p.writing {
		p.writeWhatFits()
	}
}

// writeWhatFits never blocks. It ignores errors, as flush does: if the child
// is gone, what it wrote last says more than they would.
func (p *process) writeWhatFits() {
	p.posted = 0
	conn, err := p.requests.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Write(func(fd uintptr) bool {
		if n, _ := syscall.Write(int(fd), p.unsent); n > 0 {
			p.unsent = slices.Delete(p.unsent, 0, n)
		}
		return true
	})
}

// flush has all frames written while the caller reads. Call wait once the child has answered or ended.
func (p *process) flush() (wait func()) {
	p.writeWhatFits()
	if len(p.unsent) == 0 {
		return func() {}
	}
	rest := p.unsent
	p.unsent = nil
	p.writing = true
	var writer sync.WaitGroup
	writer.Go(func() { _, _ = p.requests.Write(rest) })
	return func() {
		writer.Wait()
		p.writing = false
	}
}

// whyEnded is for a child that has hung up.
func (p *process) whyEnded() error {
	lastWords, _ := io.ReadAll(io.LimitReader(p.stderr, messageShown)) // Close may have cut them off
	status := p.end()
	if wasKilled(status) {
		return fmt.Errorf("%w (%w)", ErrKilled, status)
	}
	return fmt.Errorf("the script's process ended: %s", text.OneLine(fmt.Sprintln(status, string(lastWords)), messageShown))
}

// ErrKilled means that something else ended the script's process, as the kernel does when
// the machine is out of memory. A script that meets its own limits ends with a [Fault].
var ErrKilled = errors.New("the script's process was killed")

// wasKilled reports whether a process ended on a signal that comes from outside, and not from a crash.
func wasKilled(status error) bool {
	exit, ok := errors.AsType[*exec.ExitError](status)
	if !ok {
		return false
	}
	wait, ok := exit.Sys().(syscall.WaitStatus)
	return ok && wait.Signaled() && slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}, wait.Signal())
}
