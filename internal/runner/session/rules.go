package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/setup"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/hooklog"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
)

// pinnedRules are a project's rules as they were before a session's first action, so
// that its agent gains nothing by changing them, or a list that they trust.
type pinnedRules struct {
	Dir   string     `json:"dir"`
	Rules spec.Rules `json:"rules"`
	Reach spec.Reach `json:"reach"`
	// Run names the run that holds the calls which they have allowed.
	Run string `json:"run"`
}

// The files that last as long as a session: its pinned rules, and the lock on its calls.
const rulesExtension, callsExtension = ".rules", ".calls"

func (h *Hook) file(extension string) (string, error) {
	return fileOf(h.Site.CLI.Name, fmt.Sprint(h.Session, h.Site.User), extension)
}

// endedExtension is what the pinned rules have once their session has ended.
const endedExtension = ".ended"

// unpinRules has a session that is taken up again read its rules afresh, and keep the run with its calls.
func (h *Hook) unpinRules() {
	path, err := h.file(rulesExtension)
	if err != nil {
		return
	}
	stem := strings.TrimSuffix(path, rulesExtension)
	_ = os.Rename(path, stem+endedExtension) // most sessions have none
	_ = os.Remove(stem + callsExtension)
}

func readRules(path string) (pinnedRules, error) {
	p, err := readJSON[pinnedRules](path)
	// The first release named no run.
	p.Run = cmp.Or(p.Run, "session-"+strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return p, err
}

// Runs returns the runs that hold the calls of sessions, each with a file that names it.
// Any session may be resumed, and its rules would count from zero without its run.
func Runs(folder state.Folder) (map[string]string, error) {
	entries, err := os.ReadDir(folder.Session(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	runs := map[string]string{}
	for _, entry := range entries {
		path := folder.Session(entry.Name())
		if filepath.Ext(path) != rulesExtension && filepath.Ext(path) != endedExtension {
			continue
		}
		p, err := readRules(path)
		if errors.Is(err, fs.ErrNotExist) { // it has just ended, and so is too recent to prune
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		runs[p.Run] = path
	}
	return runs, nil
}

// pinRules returns the session's rules: the nearest to its project, unless it has some already.
func (h *Hook) pinRules() (pinnedRules, error) {
	path, noFolder := h.file(rulesExtension)
	if p, err := readRules(path); err == nil && noFolder == nil {
		return p, nil
	}
	p, err := h.nearestRules()
	if err != nil || p.Rules.Empty() {
		return p, err
	}
	if noFolder != nil {
		return p, noFolder
	}
	// Hooks for calls that are made at once must agree on the run that counts them.
	unlock, err := lock(path)
	if err != nil {
		return p, err
	}
	defer unlock()
	if theirs, err := readRules(path); err == nil {
		return theirs, nil
	}
	p.Run = "session-" + engine.NewID()
	ended := strings.TrimSuffix(path, rulesExtension) + endedExtension
	if earlier, err := readRules(ended); err == nil {
		p.Run = earlier.Run
	}
	if err := writeJSON(path, p); err != nil {
		return p, err
	}
	return p, os.RemoveAll(ended)
}

// nearestRules reads those of the session's project, or else of the nearest folder above it that has any.
func (h *Hook) nearestRules() (pinnedRules, error) {
	dir := h.project()
	for {
		if _, err := os.Lstat(filepath.Join(dir, spec.RulesFolder)); err == nil {
			break
		}
		if dir == filepath.Dir(dir) {
			return pinnedRules{}, nil
		}
		dir = filepath.Dir(dir)
	}
	folder, err := state.Default()
	if err != nil {
		return pinnedRules{}, err
	}
	defaults, err := config.Defaults(folder.String(), dir)
	if err != nil {
		return pinnedRules{}, err
	}
	if _, err := rules.List(defaults.Rules); err != nil { // or mending them would take a new session
		return pinnedRules{}, err
	}
	p := pinnedRules{Dir: dir, Rules: defaults.Rules, Reach: defaults.Reach}
	if h.Site.User {
		// The user's own hooks meet projects that nobody has trusted, whose settings must not widen the sandbox.
		p.Reach = spec.Reach{Network: spec.Network{Mode: spec.NetworkNone}}
		p.Rules.Services = nil // nor start servers, which run outside it
	}
	return p, nil
}

// answerByRules enforces the rules in a session that has no loop.
func (h *Hook) answerByRules(ctx context.Context) (hook.Answer, error) {
	if action, err := h.Action(); action == nil && err == nil {
		return hook.Answer{}, nil
	}
	p, err := h.pinRules()
	if err != nil || p.Rules.Empty() {
		return hook.Answer{}, err
	}
	l, err := h.loadRules(p)
	if err != nil {
		return hook.Answer{}, err
	}
	defer l.close()
	defer h.startServer()
	return l.answer(ctx, h.Event)
}

// loadedRules are a session's rules, ready to run, with the calls that they have allowed.
type loadedRules struct {
	site    setup.Site
	pinned  pinnedRules
	env     *machine.Environment
	checker *rules.Checker
	calls   *rules.OutsideCalls
	runs    func() (*engine.Engine, error)
}

func (h *Hook) loadRules(p pinnedRules) (*loadedRules, error) {
	folder, err := state.Default()
	if err != nil {
		return nil, err
	}
	host := flow.NewMachine(folder.String(), os.Environ(), func(string) {})
	l := &loadedRules{site: h.Site, pinned: p, env: host.Environment(fmt.Sprint("hook-", os.Getpid()), p.Dir, p.Reach)}
	if err := l.env.Open(false); err != nil {
		return nil, err
	}
	l.runs = func() (*engine.Engine, error) {
		r, err := h.Open("")
		if err != nil {
			return nil, err
		}
		return r.Engine, nil
	}
	lockFile, _ := h.file(callsExtension) // it has a folder, as the host does
	l.checker = rules.NewChecker(p.Rules, l.env)
	l.checker.Project = p.Dir
	l.checker.Pool = func() (*service.Pool, error) {
		r, err := h.Open("")
		if err != nil {
			return nil, err
		}
		return r.Host.Services, nil
	}
	l.calls = rules.NewOutsideCalls(l.checker, l.runs, p.Run, lockFile)
	return l, nil
}

func (l *loadedRules) close() {
	l.checker.Close()
	l.env.Release(engine.Succeeded)
}

func (l *loadedRules) answer(ctx context.Context, e hook.Event) (answer hook.Answer, err error) {
	action, err := e.Action()
	if action == nil {
		return answer, err
	}
	record := func(name string, value any) error {
		runs, err := l.runs()
		if err != nil {
			return err
		}
		start := engine.Start{Title: "The calls of a session of " + l.site.CLI.Title, Workspace: l.pinned.Dir}
		return hooklog.Remark(ctx, runs, l.pinned.Run, start, name, value)
	}
	err = l.calls.Judge(ctx, *action, record, func(findings []rules.Finding, _ int) bool {
		if len(findings) == 0 {
			return true
		}
		answer = e.Refuse(rules.Refusal(findings))
		asks := rules.Ruling(findings).Ask && l.site.CLI.Session.CanAsk
		if asks {
			answer.Specific.Permission = "ask"
		}
		return asks // we never hear the user's answer, and it may be yes
	})
	return answer, err
}
