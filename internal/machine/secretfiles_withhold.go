package machine

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/machine/workspace/ignore"
	"github.com/lapwing/lapwing/internal/text"
)

// A secretPlan says what a role's commands get of the files of secrets.
type secretPlan struct {
	withheld []withholding
	frozen   []string // shown whole, and read-only
	needed   []string // what the project's links lead to
}

// A withholding is what a sandbox lacks of one file.
type withholding struct {
	name      string   // the file, as the user would name it in `readable`
	real      string   // its path
	seen      string   // where commands find it
	clean     string   // what they find there
	variables []string // none if the file is not one of variables
}

// planSecrets reads the files of secrets, and decides what a role finds in their place. If it works in a copy,
// that is shown by the mounts, or the moves lead there.
func (h *Environment) planSecrets(role Role, mounts []sandbox.Mount, moves []workspace.Move) (plan secretPlan) {
	checkout := h.checkout()
	top := h.userTop()
	hidden := h.hiddenFrom(role)
	readable := h.resolve(h.Reach.Readable)
	writable := h.resolve(h.Reach.Writable)
	shown := h.resolve(role.Readable)
	for _, file := range h.secretFilesFor(role) {
		usersPath := checkout.original(file.path) // settings name the user's file, and not a worktree's copy of it
		// A role is shown its key files so that it finds the stand-ins, even in a folder that is hidden.
		isSettled := !file.isRoles && (isGranted(top, shown, usersPath) || files.WithinAny(hidden, file.path))
		if isSettled || isGranted(top, writable, usersPath) {
			continue
		}
		// A link that a command has put in its place must not get another file blanked.
		seen := files.Real(applyMoves(moves, file.path))
		if filepath.Base(seen) != filepath.Base(file.path) {
			continue
		}
		if file.link != "" && isDotenv(file.path) {
			plan.needed = append(plan.needed, file.path)
		}
		clean, variables, isWhole := file.redacted(sandbox.Source(mounts, seen))
		switch {
		case isWhole:
		case isGranted(top, readable, usersPath):
			plan.frozen = append(plan.frozen, seen) // agents like to run `cp .env.example .env`
		default:
			real := files.Real(cmp.Or(file.link, file.path))
			plan.withheld = append(plan.withheld, withholding{name: h.shortName(usersPath), real: real, seen: seen, clean: clean, variables: variables})
		}
	}
	return plan
}

// withholdSecrets has a policy carry out the plan for a role, and returns what that withholds.
func (h *Environment) withholdSecrets(p *sandbox.Policy, role Role, moves []workspace.Move) []withholding {
	plan := h.planSecrets(role, p.Mounts, moves)
	p.Credentials = slices.Concat(p.Credentials, h.neighboursDotenvs())
	p.Needed = append(p.Needed, plan.needed...)
	p.Frozen = append(p.Frozen, plan.frozen...)
	p.Redacted = map[string]string{}
	for _, w := range plan.withheld {
		p.Redacted[w.seen] = w.clean
	}
	if len(moves) == 0 && len(p.Mounts) == 0 { // what is committed in a copy goes nowhere
		h.keepFromGit(p)
	}
	return plan.withheld
}

// keepFromGit has git ignore the redacted files, whatever becomes of .gitignore. A blanked copy that
// an agent committed would replace the user's real file, without a word, when they merged the branch.
func (h *Environment) keepFromGit(p *sandbox.Policy) {
	top := h.ProjectTop(files.Real(h.Dir))
	gitDir := sandbox.GitDir(h.Dir)
	var rules string
	for _, path := range slices.Sorted(maps.Keys(p.Redacted)) {
		if name, inside := files.Below(top, path); inside && !files.Within(gitDir, path) && !strings.Contains(name, "\n") {
			rules += "\n/" + ignore.Escape(name)
		}
	}
	if rules == "" || gitDir == "" {
		return
	}
	exclude := filepath.Join(gitDir, "info", "exclude")
	if own, err := files.Read(files.OpenNoLink, exclude, text.MaxFile); err == nil {
		p.Redacted[exclude] = string(own) + rules + "\n"
	}
}

// isGranted reports whether the user has named a file, or a folder that holds it in the project at top.
// A wider grant, as of the home folder, says nothing of secrets.
func isGranted(top string, granted []string, path string) bool {
	return slices.ContainsFunc(granted, func(grant string) bool {
		return grant == path || grant != top && files.Within(top, grant) && files.Within(grant, path)
	})
}

// neighboursDotenvs returns those of the projects beside this one, which need not be in a home folder.
func (h *Environment) neighboursDotenvs() (paths []string) {
	top := h.userTop()
	parent := filepath.Dir(top)
	if files.WithinAny(sandbox.Homes(h.Env), parent) || parent == os.TempDir() {
		return nil
	}
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if folder := filepath.Join(parent, e.Name()); folder != top {
			paths = append(paths, sandbox.DotenvsIn(folder)...)
		}
	}
	return paths
}

// shortName returns a path of the user's from their workspace, if it lies in their project.
func (h *Environment) shortName(path string) string {
	name, err := filepath.Rel(h.checkout().original(files.Real(h.Dir)), path)
	if err != nil || !files.Within(h.userTop(), path) {
		return path
	}
	return name
}

// Blanked returns what commands find in place of the workspace's files of secrets, by their
// paths from its top. It is for whoever makes a copy of those files for commands to work in.
func (h *Environment) Blanked() map[string]string {
	if h.Reach.Unconfined {
		return nil
	}
	if h.secretWatch != nil {
		h.secretWatch.refresh(h)
	}
	blanked := map[string]string{}
	for _, w := range h.planSecrets(Role{}, nil, nil).withheld {
		if name, inside := files.Below(files.Real(h.Dir), w.seen); inside {
			blanked[name] = w.clean
		}
	}
	return blanked
}

// IsBlanked reports whether commands find a file, named from the workspace's top, without its secrets.
func (h *Environment) IsBlanked(name string) bool {
	_, ok := h.secretList().blanked()[name]
	return ok
}

// Withheld names the project's files that commands see without their secrets, and the variables that those lose.
func (h *Environment) Withheld() (names, variables []string) {
	if h.Reach.Unconfined {
		return nil, nil
	}
	if backend, _ := h.Backend(); !backend.GuardsFiles() { // Limits names what it cannot hide
		return nil, nil
	}
	for _, w := range h.planSecrets(Role{}, nil, nil).withheld {
		if !filepath.IsAbs(w.name) || len(w.variables) > 0 {
			names = append(names, w.name)
			variables = append(variables, w.variables...)
		}
	}
	return distinct(names), distinct(variables)
}
