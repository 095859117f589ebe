package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/text"
)

// A launch is one attempt to start a supervisor. The steps that confine a
// command each add to it.
type launch struct {
	cmd    *exec.Cmd
	start  func() error // starts cmd
	config supervisor.Config

	box         *Box
	slot        string                 // the part of the private folder that this command holds
	toolchains  []toolchain            // of the command's environment, before its caches were arranged
	layout      layout                 // what the command may do where
	granted     layout                 // the same before it was narrowed: what other commands may do
	substitutes map[string]string      // what it finds in place of some hidden files
	covered     map[string]fs.FileInfo // the files that a mount hides, which it does only until they are replaced
	cleanups    []func() error
}

func newLaunch(config supervisor.Config, box *Box, writeOnlyTo string) (*launch, error) {
	self, err := supervisor.Executable()
	if err != nil {
		return nil, fmt.Errorf("find supervisor: %w", err)
	}
	l := &launch{config: config, box: box, substitutes: map[string]string{}, cmd: &exec.Cmd{
		Path:        self,
		Args:        []string{supervisor.Name},
		Env:         []string{marksVariable + "=" + text.Getenv(config.Env, marksVariable)},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	l.start = l.cmd.Start
	if box == nil {
		return l, nil
	}
	if err := l.confine(writeOnlyTo); err != nil {
		return nil, errors.Join(fmt.Errorf("build sandbox: %w", err), l.cleanUp())
	}
	return l, nil
}

func (l *launch) confine(writeOnlyTo string) (err error) {
	if l.box.closed.Load() {
		return os.ErrClosed
	}
	p := l.box.policy
	l.config.Dir = files.From(p.Workspace, l.config.Dir)
	if l.slot, err = l.takeSlot(p.Private); err != nil {
		return err
	}
	l.toolchains = findToolchains(l.config.Env)
	if l.layout, err = newLayout(p, l.config.Env, l.toolchains); err != nil {
		return err
	}
	l.granted = l.layout
	if writeOnlyTo != "" {
		l.layout = l.granted.narrowed(files.Real(files.From(p.Workspace, writeOnlyTo)))
	}
	if err := l.redactFiles(); err != nil {
		return err
	}
	return l.box.mechanism.confine(l)
}

// addCleanup registers something to undo once the command's processes are gone.
func (l *launch) addCleanup(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

func (l *launch) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (l *launch) setEnv(entries ...string) { l.config.Env = setEnv(l.config.Env, entries...) }

// addOptions appends to a variable that holds command-line options.
func (l *launch) addOptions(variable string, options ...string) {
	value := text.Getenv(l.config.Env, variable) + " " + strings.Join(options, " ")
	l.setEnv(variable + "=" + strings.TrimSpace(value))
}

// grantPrivate makes a folder in the slot, and gives the command access to it.
func (l *launch) grantPrivate(name string, a access) (string, error) {
	path := filepath.Join(l.slot, name)
	l.layout[path] = a
	return path, os.MkdirAll(path, 0o700)
}

// redirectTemp gives the command a temporary folder under a back end that cannot
// replace /tmp.
func (l *launch) redirectTemp() error {
	tmp, err := l.grantPrivate("tmp", writable)
	l.setEnv("TMPDIR="+tmp, "TMP="+tmp, "TEMP="+tmp)
	l.addOptions("JAVA_TOOL_OPTIONS", `-Djava.io.tmpdir="`+tmp+`"`) // Java ignores TMPDIR
	return err
}

// nameFor returns a short file name that stands for a path.
func nameFor(path string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(path))) }

// trustedProgram finds a program to run outside the sandbox. It distrusts what is
// hidden too, as the checkout is from commands in a copy of it.
func (l *launch) trustedProgram(name string) (string, error) {
	mayWrite := func(path string) bool { return l.granted.at(path) != readOnly }
	path, found := FindTrusted(name, os.Getenv("PATH")+":"+supervisor.DefaultPath, mayWrite)
	if !found {
		return "", errors.New(name + " is not installed")
	}
	return path, nil
}
