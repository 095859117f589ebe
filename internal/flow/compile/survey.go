package compile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/compile/plain"
	"github.com/lapwing/lapwing/internal/policy/prose"
	"github.com/lapwing/lapwing/internal/policy/rules"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
)

// Few rules files think to say this, so it holds unless one of them speaks of it.
const defaultRule, defaultWords = "keep-tests.ts", "Tests are never removed."

// A Coverage is how a workspace's rules stand against the sentences of its rules files.
type Coverage struct {
	// Missing are the sentences that have no current rule, and have not been found
	// unenforceable. The default rule's is one, until it is written or turned off.
	Missing []Sentence `json:"missing,omitempty"`

	dir       string
	policies  []string
	sentences []Sentence
	ids       []string         // of the sentences
	hard      []bool           // of each that is Missing: it was compiled, and needs a model
	known     map[string]Entry // those of the lock that still hold, by id
	stale     []Entry          // those with a rule whose sentence has changed or gone
}

// Survey reads the rules files of the workspace dir, and its lock. It runs nothing.
// More policies may be named, as a user would name them.
func Survey(dir string, named ...string) (s Coverage, err error) {
	l, err := readLock(dir)
	if err != nil {
		return s, err
	}
	s = Coverage{dir: dir, known: map[string]Entry{}, policies: slices.DeleteFunc(l.Policies, func(policy string) bool { return !prose.IsFileOf(dir, policy) })}
	for _, name := range named {
		policy, err := policyOf(dir, name)
		if err != nil {
			return s, err
		}
		s.policies = append(s.policies, policy)
	}
	slices.Sort(s.policies)
	s.policies = slices.Compact(s.policies)
	if s.sentences, err = prose.Read(dir, s.policies); err != nil {
		return s, err
	}
	if !slices.ContainsFunc(s.sentences, keepsTests) {
		s.sentences = append(s.sentences, Sentence{Text: defaultWords})
	}

	current := map[string]bool{}
	for _, sentence := range s.sentences {
		id := idOf(sentence)
		current[id] = true
		s.ids = append(s.ids, id)
	}
	for _, entry := range l.Sentences {
		_, err := os.Lstat(filepath.Join(dir, spec.RulesFolder, entry.Rule))
		switch deleted := entry.Rule != "" && err != nil; {
		case current[entry.ID] && (!deleted || entry.File == ""):
			s.known[entry.ID] = entry
		case entry.Rule != "" && !deleted:
			s.stale = append(s.stale, entry)
		}
	}
	maps.DeleteFunc(s.known, func(_ string, entry Entry) bool { return entry.By != "" && s.known[entry.By].Rule == "" })
	for i, id := range s.ids {
		if entry, ok := s.known[id]; current[id] && (!ok || entry.Status == NeedsModel) {
			s.Missing, s.hard = append(s.Missing, s.sentences[i]), append(s.hard, ok)
		}
		delete(current, id) // what is said twice is compiled once
	}
	return s, nil
}

// CheckScopes refuses a policy that is confined to a profile, a plan or a tool that is not there.
func (s Coverage) CheckScopes(settings spec.Spec, tools []service.Tool) error {
	checked := map[string]bool{}
	for _, sentence := range s.Missing {
		if checked[sentence.File] {
			continue
		}
		checked[sentence.File] = true
		if err := cmp.Or(settings.CheckScope(sentence.Scope), rules.CheckTools(sentence.Scope.Tools, tools)); err != nil {
			return fmt.Errorf("%s: applies_to: %w", sentence.File, err)
		}
	}
	return nil
}

func policyOf(dir, name string) (string, error) {
	file := files.From(dir, name)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: no such file", name)
	}
	policy, inside := files.Below(dir, filepath.Join(files.Real(filepath.Dir(file)), filepath.Base(file)))
	if !inside || !isPolicy(policy) || !prose.IsFileOf(dir, policy) {
		return "", fmt.Errorf("%s: a policy is a .md or .txt file inside the workspace, so that every run can check its rules against it; copy it there", name)
	}
	return filepath.ToSlash(policy), nil
}

func keepsTests(s Sentence) bool {
	words := strings.ToLower(s.Text)
	if s.Folder != "" || !s.Scope.IsZero() || !strings.Contains(words, "test") || !strings.Contains(words, "delet") && !strings.Contains(words, "remov") {
		return false
	}
	draft := plain.Compile(s, nil)
	return draft != nil && strings.Contains(strings.Join(draft.Checks, ""), "keepTests(")
}

// Warnings says what is stale or uncompiled, and what to run.
func (s Coverage) Warnings() (lines []string) {
	var fresh, hard []Sentence
	for i, isHard := range s.hard {
		sentence := s.Missing[i]
		if isHard {
			hard = append(hard, sentence)
		} else if sentence.File != "" && sentence.Form != prose.Lead {
			fresh = append(fresh, sentence)
		}
	}
	var faults []string
	if len(fresh) > 0 {
		faults = append(faults, counted(fresh)+" not compiled, and so not enforced")
	}
	if len(s.stale) > 0 {
		faults = append(faults, text.Count(len(s.stale), "rule")+" stale, from words that have since changed")
	}
	if len(faults) > 0 {
		lines = append(lines, strings.Join(faults, "; ")+". Run `lapwing rules compile`.")
	}
	if len(hard) > 0 {
		lines = append(lines, counted(hard)+" not enforced, for want of a model. Run `lapwing rules compile --model PROVIDER/NAME`.")
	}
	return lines
}

// counted writes "3 sentences of AGENTS.md".
func counted(sentences []Sentence) string {
	var names []string
	for _, s := range sentences {
		names = append(names, s.File)
	}
	names = slices.Compact(names)
	return text.Count(len(sentences), "sentence") + " of " + text.Some(names, len(names), 2)
}
