package spec

import (
	"maps"
	"slices"
	"strings"
)

// RulesFolder is where a workspace keeps its rules.
const RulesFolder = ".lapwing/rules"

// RulesLock ties each compiled rule to the sentence that it came from.
const RulesLock = ".lapwing/rules.lock"

// A Rules is the source of some rules, as a run pins it. The zero value has none.
type Rules struct {
	// Files are named as in Folder: "no-push.ts" is the rule "no-push". One whose
	// name starts with "_" is code for rules to import.
	Files map[string]string `json:"files,omitempty"`
	// Data holds the files that the rules trust, by path, as they were before the work.
	Data map[string]string `json:"data,omitempty"`
	// Profile is that of the run, and Services are those whose tools the rules may read. See [Spec.Bind].
	Profile  string             `json:"profile,omitempty"`
	Services map[string]Service `json:"services,omitempty"`
	// Inherited marks a child plan's copy of its parent's rules. The parent judges every call, and the work as a whole.
	// The copy judges only the child's changes, by the rules whose scope takes in the child and not the parent.
	Inherited bool `json:"inherited,omitempty"`
}

// Bind returns a set as it is to judge a run with the settings s.
func (s Spec) Bind(set Rules) Rules {
	set.Profile = ""
	for _, flag := range s.Flags {
		if flag.Name == "profile" {
			set.Profile = flag.Values[0]
		}
	}
	set.Services = nil
	if set.Mentions("readTool") {
		set.Services = s.Services
	}
	return set
}

// Mentions reports whether any file holds a word. It spares loading the rules to learn what none of them uses.
func (s Rules) Mentions(word string) bool {
	for _, source := range s.Files {
		if strings.Contains(source, word) {
			return true
		}
	}
	return false
}

// Empty reports whether the set has no rules.
func (s Rules) Empty() bool {
	for file := range s.Files {
		if isRule(file) {
			return false
		}
	}
	return true
}

func isRule(file string) bool { return !strings.HasPrefix(file, "_") }

// With returns the set with files added or replaced. If they trust other files, Pin it.
func (s Rules) With(files map[string]string) Rules {
	if len(files) > 0 {
		all := map[string]string{}
		maps.Copy(all, s.Files)
		for name, source := range files {
			all[strings.TrimPrefix(name, RulesFolder+"/")] = source
		}
		s.Files = all
	}
	return s
}

// Names lists the rules in order.
func (s Rules) Names() (Names []string) {
	for file := range s.Files {
		if isRule(file) {
			Names = append(Names, strings.TrimSuffix(file, ".ts"))
		}
	}
	slices.Sort(Names)
	return Names
}
