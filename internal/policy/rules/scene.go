package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/lapwing/lapwing/internal/policy/rules/shell"
)

// A scene is what the rules are shown at once, and all that they can ask about.
// Actions, states and examples all come down to one.
type scene struct {
	ID       int64           `json:"id"`
	Only     *int            `json:"only,omitempty"` // the one rule to ask
	Skip     []int           `json:"skip,omitempty"` // the rules that do not apply
	Commands []shell.Command `json:"commands,omitempty"`
	Files    []file          `json:"files,omitempty"`
	Ignored  []file          `json:"ignored,omitempty"` // changed too, and shown only to forbidPaths
	Done     bool            `json:"done,omitempty"`    // Files is the work as a whole
	Commits  []commit        `json:"commits,omitempty"`
	Call     *call           `json:"call,omitempty"`
	History  []call          `json:"history,omitzero"` // in place of the run's

	trees  []tree // in pairs of before and after: the scene's own, then each commit's
	open   int    // the pair that was last asked about
	data   map[string]string
	branch string
	live   *disk // where to look for the branch, if a rule asks and it is not known
	run    func(ctx context.Context, t tree, command string) (outcome, error)
	lookUp func(ctx context.Context, tool string, args json.RawMessage) (toolResult, error)

	// These come of judging it.
	missed    []field  // what an example's rule sought in arguments and results, and did not find
	undecided []string // the rules that met errUnknown
}

// errUnknown answers a request that a scene is not to carry out. The rule then gives no verdict.
var errUnknown = errors.New("it cannot be known here")

type commit struct {
	Name    string  `json:"name"`
	Message *string `json:"message,omitempty"`
	Branch  string  `json:"branch,omitempty"`
	Merge   bool    `json:"merge"`
	Tree    int     `json:"tree"`
}

func (s *scene) addCommit(c commit, before, after tree) {
	c.Tree = len(s.trees)
	s.Commits, s.trees = append(s.Commits, c), append(s.trees, before, after)
}

func (s *scene) empty() bool {
	return len(s.Commands)+len(s.Files)+len(s.Ignored)+len(s.Commits) == 0 && s.Call == nil
}

func (s *scene) serve(ctx context.Context, request message) (any, error) {
	if request.Tree < 0 || request.Tree >= len(s.trees) {
		return nil, fmt.Errorf("no tree %d", request.Tree)
	}
	if pair := request.Tree &^ 1; pair != s.open {
		forget(s.trees[s.open], s.trees[s.open+1])
		s.open = pair
	}
	t := s.trees[request.Tree]
	name := path.Clean(request.Arg)
	switch request.Op {
	case "branch":
		if s.branch == "" && s.live != nil {
			s.branch = s.live.branch()
		}
		if s.branch == "" {
			return nil, nil
		}
		return s.branch, nil
	case "trusted":
		if content, ok := s.data[name]; ok {
			return content, nil
		}
		return nil, fmt.Errorf("%s was not there before the work, or is not named in a plain string, as in trusted(%q)", name, name)
	case "lookUp":
		if s.Call == nil {
			return nil, errors.New("only a check on a call can look something up")
		}
		return s.lookUp(ctx, request.Arg, request.Args)
	case "run":
		return s.run(ctx, t, request.Arg)
	case "list":
		entries, err := t.list(ctx)
		return append([]string{}, slices.Sorted(maps.Keys(entries))...), err
	case "files":
		return compare(ctx, t, s.trees[request.Tree|1])
	case "tests":
		if testFinder(name) == nil {
			return []test{}, nil
		}
	}
	contents, err := t.read(ctx, name)
	content, exists := contents[name]
	switch {
	case err != nil:
		return nil, err
	case request.Op == "tests":
		return testsIn(name, textOf(content)), nil
	case request.Op == "dependencies":
		return dependencies(name, textOf(content))
	case !exists:
		return nil, nil
	}
	return textOf(content), nil
}
