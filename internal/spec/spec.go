// Package spec holds a run's settings as plain data, and reads them. Three layers give them under the same keys:
// lapwing.yaml with any profile, then a spec's front matter, then flags. Each layer
// is parsed into values (parse.go), and a table of keys applies them (keys.go).
package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/text"
)

// ConfigFile holds a workspace's defaults.
const ConfigFile = "lapwing.yaml"

// A Spec is a loop's input. It is pinned in the journal when the run starts, so
// its JSON is part of the journal's format.
type Spec struct {
	Prompt  string        `json:"prompt"`
	Until   []Check       `json:"until"`
	Agent   Agent         `json:"agent"`
	LapTime time.Duration `json:"lap_time"`
	// Models holds how some models are reached, and what the user knows better than the catalogue of prices.
	Models map[string]ModelFacts `json:"models,omitempty"`

	// At most one of these says what to make of a gate that is green from the start.
	AllowGreen bool `json:"allow_green,omitempty"`
	WorkFirst  bool `json:"work_first,omitempty"`
	// KnownFailures lets the tests that fail before any work go on failing.
	KnownFailures bool `json:"known_failures,omitempty"`
	// TestsFirst has acceptance tests written, and frozen, before the work.
	TestsFirst bool `json:"tests_first,omitempty"`

	// Services are the outside tools of lapwing.yaml, and Uses those of them that
	// the built-in agent gets, if not all.
	Services map[string]Service `json:"services,omitempty"`
	Uses     []string           `json:"uses,omitzero"`

	Protect  []string `json:"protect,omitempty"`
	Editable []string `json:"editable,omitempty"`
	Reach    Reach    `json:"reach"`
	Setup    []string `json:"setup,omitempty"`

	// Rules are those of the workspace. OwnRules says that a child run has some that the runs above it lack.
	Rules    Rules `json:"rules,omitzero"`
	OwnRules bool  `json:"own_rules,omitempty"`

	Tasks []Task `json:"tasks,omitempty"`
	// Waits has, for each task, the places of those that it comes after. See [checklist.Dependencies].
	Waits [][]int `json:"waits,omitempty"`
	// Checklist is the file that the tasks came from, if they did: from Dir, if it is inside.
	Checklist string `json:"checklist,omitempty"`
	// Jobs, if set, is how many tasks may work at once, each in a worktree.
	Jobs int `json:"jobs,omitempty"`

	// IssueRef is the number or the URL of an issue that says what to do.
	IssueRef string `json:"issue,omitempty"`
	// PullRequest has the work pushed and a pull request opened. Watch has its red checks fixed.
	PullRequest bool `json:"pr,omitempty"`
	Watch       bool `json:"watch,omitempty"`

	Commit bool    `json:"commit,omitempty"`
	Review *Review `json:"review,omitempty"`
	// NoReview says `review: false`, where leaving it out has the work on a green gate reviewed.
	NoReview bool     `json:"no_review,omitempty"`
	Notify   []Notice `json:"notify,omitempty"`

	// Where it came from, so that a repair can read it again.
	Dir   string `json:"dir"`
	Path  string `json:"path,omitempty"`
	Flags []Flag `json:"flags,omitempty"`

	// These belong to the run rather than to its flow.
	Budget    engine.Budget `json:"-"`
	Approvers []string      `json:"-"`
	Worktree  bool          `json:"-"`

	// DefaultHosts says that the network lists `default`, and that its hosts have yet to be filled in.
	DefaultHosts bool `json:"-"`

	profiles map[string]value
	commands [][]string // of MCP servers, also those that a profile has replaced
	known    Reader
}

// A Flag is a command-line option, named as typed, with each value that it was given.
type Flag struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Override returns earlier flags with later ones laid over them.
func Override(earlier, later []Flag) []Flag {
	given := func(names ...string) bool {
		return slices.ContainsFunc(later, func(f Flag) bool { return slices.Contains(names, f.Name) })
	}
	return append(slices.DeleteFunc(slices.Clone(earlier), func(f Flag) bool {
		return given(f.Name) || given("agent", "agent-cmd") && slices.Contains([]string{"agent", "agent-cmd", "model"}, f.Name)
	}), later...)
}

// A Reader reads settings. It holds the names that other packages define, so that a
// misspelt one is refused with its file and line.
type Reader struct {
	Agents    []string
	Providers []string // of models
}

func (r Reader) defaults(dir string) Spec {
	reach := Reach{Network: Network{Mode: NetworkListed}}
	return Spec{Dir: dir, LapTime: 45 * time.Minute, Reach: reach, DefaultHosts: true, Budget: DefaultBudget(), known: r}
}

// DefaultBudget is that of a loop that sets none.
func DefaultBudget() engine.Budget {
	return engine.Budget{
		engine.Laps:  {Max: 15, Default: true},
		engine.Steps: {Max: 100_000, Default: true},
		engine.Time:  {Max: (4 * time.Hour).Milliseconds(), Default: true},
		engine.Cost:  {Max: 20 * engine.Dollar, Default: true},
	}
}

// Config reads the defaults of the workspace dir, which need not have any.
func (r Reader) Config(dir string) (Spec, error) {
	s := r.defaults(dir)
	source, err := text.ReadFile(filepath.Join(dir, ConfigFile), ConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	err = s.applyConfig(source)
	return s, err
}

func (s *Spec) applyConfig(source string) error {
	root, err := parseYAML(ConfigFile, 0, source)
	if err != nil {
		return err
	}
	return s.apply(root, configKeys)
}

// ForVerify reads the settings by which a change in dir is judged. config is the text
// of lapwing.yaml from before that change, so that it has no say in how it is judged.
func (r Reader) ForVerify(dir, config string, flags []Flag) (Spec, error) {
	s := r.defaults(dir)
	if err := s.applyConfig(config); err != nil {
		return s, err
	}
	if err := s.useProfile(flags); err != nil {
		return s, err
	}
	if err := s.applyFlags(flags); err != nil {
		return s, err
	}
	if len(s.Until) == 0 {
		return s, fmt.Errorf(`%w: pass --until "COMMAND"`, ErrNoGate)
	}
	s.Tasks, s.Waits, s.Checklist = nil, nil, ""
	return s, nil
}

// Load reads a loop's spec for the workspace dir. path may be empty.
func (r Reader) Load(dir, path string, flags []Flag) (Spec, error) {
	s, err := r.Config(dir)
	if err != nil {
		return s, err
	}
	if err := s.useProfile(flags); err != nil {
		return s, err
	}
	s.Path, s.Flags = path, flags
	if path != "" {
		if err := s.readFile(); err != nil {
			return s, err
		}
	}
	if err := s.applyFlags(flags); err != nil {
		return s, err
	}
	s.PullRequest = s.PullRequest || s.Watch
	if s.SideBySide() || s.PullRequest { // both are commits on the run's own branch
		s.Worktree, s.Commit = true, true
	}
	if s.Checklist != "" && s.Worktree && s.Commit { // the merge queue ticks each box in its task's commit
		s.Jobs = max(s.Jobs, 1)
	}
	return s, s.complete()
}

// IsLimit reports whether f sets a part of the budget.
func (f Flag) IsLimit() bool { return strings.HasPrefix(f.Name, "max-") }

// Limits returns those of flags that set a part of the budget.
func Limits(flags []Flag) []Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return !f.IsLimit() })
}

// Budget reads the limits among flags.
func Budget(flags []Flag) (engine.Budget, error) {
	s := Spec{Budget: engine.Budget{}}
	if err := s.applyFlags(Limits(flags)); err != nil {
		return nil, err
	}
	return s.Budget, nil
}

func (s *Spec) readFile() error {
	source, err := text.ReadNamed(files.From(s.Dir, s.Path), s.Path, text.MaxFile)
	if err != nil {
		return err
	}
	front, offset, body, err := split(s.Path, source)
	if err != nil {
		return err
	}
	s.Prompt = body
	root, err := parseYAML(s.Path, offset, front)
	if err != nil {
		return err
	}
	return s.apply(root, specKeys)
}

// ErrNoGate is the error of settings that name no check.
var ErrNoGate = errors.New("no gate")

// complete refuses a spec that leaves out something that Lapwing will not guess.
func (s *Spec) complete() error {
	missing := func(what error, flag, key string) error {
		if s.Path == "" {
			return fmt.Errorf("%w: pass %s, or run `lapwing init` to write a spec", what, flag)
		}
		return fmt.Errorf("%s:1: %w: %s, or pass %s", s.Path, what, key, flag)
	}
	switch {
	case strings.TrimSpace(s.Prompt) == "" && !s.HasTasks() && s.IssueRef == "":
		return missing(errors.New("no prompt"), `--prompt "TEXT"`, "write the task below the front matter")
	case s.lacksGate(): // last, since a person may be offered one
		return missing(ErrNoGate, `--until "COMMAND"`, "put `until: COMMAND` between two `---` lines at the top")
	}
	return nil
}

// File returns the absolute path of the spec's file, if it has one.
func (s Spec) File() string {
	if s.Path == "" {
		return ""
	}
	return files.From(s.Dir, s.Path)
}

// Title says in a few words what the spec asks for.
func (s Spec) Title() string {
	if title := text.FirstLine(s.Prompt); title != "" {
		return title
	}
	if s.Checklist != "" {
		return text.Count(len(s.Tasks), "task") + " from " + s.Checklist
	}
	return text.Count(len(s.Tasks), "task")
}
