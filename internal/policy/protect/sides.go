package protect

import (
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

// A Side is the part that a file plays in a verdict.
type Side int

const (
	// Source is what the tests are about.
	Source Side = iota
	// Tests are tests, their fixtures and their helpers.
	Tests
	// Setup is what is frozen, and what says which dependencies are installed.
	Setup
)

var dependencyLists = parsePatterns("go.{sum,work.sum} Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.{lock,lockb} " +
	"{poetry,uv,pdm,Pipfile}.lock Pipfile *requirements*.{txt,in} requirements/*.{txt,in} /vendor/")

// Sides returns a function that tells a file's side by its path. A test that is
// editable or frozen is a test all the same.
func (p Pins) Sides() func(file string) Side {
	asPinned := p.matcher()
	p.Editable, p.Protect = nil, nil
	byDefault := p.matcher()
	return func(file string) Side {
		if _, ok := match(dependencyLists, strings.Split(file, "/")); ok {
			return Setup
		}
		switch restriction := byDefault.ruleFor(file).restriction; {
		case restriction == tested:
			return Tests
		case restriction == mixed, asPinned.ruleFor(file).restriction == frozen:
			return Setup
		}
		return Source
	}
}

// IsEditable reports whether the run's editable globs name a file.
func (p Pins) IsEditable(file string) bool { return covers(p.Editable, file) }

// IsOutput reports whether a file that git ignores is one that builds or tests write.
func IsOutput(file string) bool {
	return isOutput(workspace.File{Path: file, Ignored: true}, whyFixture)
}

var dependencyKey = lazy.Regexp(`(?i)depend|require|replace|overrides|resolutions`)

// ChangesDependencies reports whether an edit of a file changes what the project depends on.
func (p Pins) ChangesDependencies(file, was, now string) bool {
	if _, ok := match(dependencyLists, strings.Split(file, "/")); ok {
		return !slices.Equal(significant(was), significant(now))
	}
	if p.matcher().ruleFor(file).restriction != mixed {
		return false
	}
	dependencies := func(text string) settings {
		all, _ := p.formatOf(file).parse(plain(text)) // a broken manifest lists none
		maps.DeleteFunc(all, func(key string, _ []string) bool { return !dependencyKey().MatchString(key) })
		return all
	}
	return !maps.EqualFunc(dependencies(was), dependencies(now), slices.Equal)
}
