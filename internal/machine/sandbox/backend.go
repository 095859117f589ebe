package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/text"
)

// A mechanism is one of the operating system's ways to confine a command.
type mechanism interface {
	name() string
	// confine changes a launch so that its layout and network policy hold.
	confine(*launch) error
	limits(Policy, layout) []string
}

// Backend is a way of confining commands that works on this machine.
type Backend struct {
	mechanism  mechanism
	noOverlays bool
	passedOver []string // why each stronger back end does not work
}

// Name is "bubblewrap", "landlock" or "sandbox-exec".
func (b Backend) Name() string {
	if b.mechanism == nil {
		return "none"
	}
	return b.mechanism.name()
}

// maxReason bounds what is quoted of a program's complaint.
const maxReason = 300

// Limits says, in plain sentences, what this back end cannot give under p.
func (b Backend) Limits(p Policy) []string {
	if b.mechanism == nil {
		return []string{"Commands are not confined."}
	}
	l, err := newLayout(p, os.Environ(), findToolchains(os.Environ()))
	if err != nil {
		return []string{fmt.Sprintf("No command can run: %v.", err)}
	}
	for path := range p.Redacted {
		l.set(path, hidden)
	}
	var limits []string
	for _, failure := range b.passedOver {
		limits = append(limits, fmt.Sprintf("A stronger sandbox does not work here (%s).", text.OneLine(failure, maxReason)))
	}
	limits = append(limits, b.mechanism.limits(p, l)...)
	if b.noOverlays {
		limits = append(limits, "Overlays cannot be mounted here, so build caches start cold in each run.")
	}
	if info, err := os.Stat(p.Workspace); err == nil && os.Getuid() == 0 && !isOurs(info) {
		limits = append(limits, "The workspace belongs to another user, and root has no special powers in the sandbox: run as that user.")
	}
	return limits
}

// Detect returns the strongest back end that really confines a trial command.
// If prefer is not empty, it tries only the one of that name.
func Detect(prefer string) (Backend, error) {
	var names, failures []string
	for _, m := range mechanisms() {
		names = append(names, m.name())
		if prefer != "" && prefer != m.name() {
			continue
		}
		b, err := probe(m)
		if err == nil {
			b.passedOver = failures
			return b, nil
		}
		failures = append(failures, m.name()+": "+err.Error())
	}
	if len(failures) == 0 {
		return Backend{}, fmt.Errorf("unknown sandbox: %q; on %s there is %s", prefer, runtime.GOOS, strings.Join(names, " or "))
	}
	return Backend{}, fmt.Errorf("no sandbox works: %s", strings.Join(failures, "; "))
}

// probe runs a command that must be able to write in its workspace and its cache,
// and nowhere else.
func probe(m mechanism) (_ Backend, err error) {
	home, err := os.MkdirTemp("", "lapwing-trial-")
	if err != nil {
		return Backend{}, err
	}
	defer func() { err = errors.Join(err, Discard(home)) }()
	workspace := filepath.Join(home, "workspace")
	if err := errors.Join(os.Mkdir(workspace, 0o700), os.Mkdir(filepath.Join(home, ".cache"), 0o700)); err != nil {
		return Backend{}, err
	}
	// An open network would skip the part that needs most from the kernel.
	box, err := Open(Backend{mechanism: m}, Policy{Workspace: workspace, Private: filepath.Join(home, "private")})
	if err != nil {
		return Backend{}, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var output strings.Builder
	_, err = Run(ctx, Command{
		Args:   []string{"/bin/sh", "-c", "echo > inside; echo > ../outside"},
		Env:    []string{"HOME=" + home},
		Stderr: &output,
		Box:    box,
	})
	switch {
	case err != nil:
		return Backend{}, err
	case !exists(filepath.Join(workspace, "inside")):
		return Backend{}, fmt.Errorf("a trial command did not work: %s", strings.TrimSpace(output.String()))
	case exists(filepath.Join(home, "outside")):
		return Backend{}, errors.New("a trial command was not confined")
	}
	return Backend{mechanism: m, noOverlays: box.noOverlays.Load()}, nil
}
