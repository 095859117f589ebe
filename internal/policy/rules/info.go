package rules

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lapwing/lapwing/internal/spec"
)

// A Kind says how firmly a rule holds.
type Kind string

// A wall judges state: files, commits and calls. A tripwire judges a command's
// text, which can hide what it does; one such check makes the whole rule one.
const (
	Wall     Kind = "wall"
	Tripwire Kind = "tripwire"
)

// Info describes a rule.
type Info struct {
	Name     string `json:"name"`
	Sentence string `json:"sentence"`
	File     string `json:"file"` // with Line, where the sentence stands
	Line     int    `json:"line"`
	Kind     Kind   `json:"kind"`
	// Judges names the methods of its checks: command, change, done, commit, call.
	Judges    []string   `json:"judges"`
	AppliesTo spec.Scope `json:"applies_to,omitzero"`
	// Reads names the tools that it calls.
	Reads []string `json:"reads,omitempty"`
}

// List loads the set and describes its rules, in the order of their names.
func List(s spec.Rules) ([]Info, error) {
	outline, err := loadOutline(s)
	return outline.Rules, err
}

func loadOutline(s spec.Rules) (outline, error) {
	m := newProcess(s, nil)
	defer m.close()
	return m.outline(context.Background())
}

// An outline is what a set says of itself once it is loaded.
type outline struct {
	Rules      []Info
	Remembered []string  // patterns for the tools whose history is wanted
	Named      [][]field // for each rule, the tools and fields that it names
	// ForbiddenPaths has, for each glob of a forbidPaths that begins with a name, the part before any wildcard.
	ForbiddenPaths []string
}

func (o outline) judges(methods ...string) bool {
	return slices.ContainsFunc(o.Rules, func(rule Info) bool { return rule.judges(methods...) })
}

func (info *Info) judges(methods ...string) bool {
	return slices.ContainsFunc(info.Judges, func(method string) bool { return slices.Contains(methods, method) })
}

// A greeting is the first message of a set's program.
type greeting struct {
	Rules []struct {
		Sentence, Source string
		Judges           []string
		AppliesTo        json.RawMessage
		Named            []field
	}
	Remembered, ForbiddenPaths []string
}

func outlineOf(s spec.Rules, g greeting) (outline, error) {
	o := outline{Remembered: g.Remembered, ForbiddenPaths: g.ForbiddenPaths}
	names := s.Names()
	if len(g.Rules) != len(names) {
		return outline{}, fmt.Errorf("%s: a rule sent a message of its own", spec.RulesFolder)
	}
	for i, rule := range g.Rules {
		info := Info{Name: names[i], Sentence: rule.Sentence, File: fileOf(names[i]), Kind: Wall, Judges: rule.Judges}
		if strings.TrimSpace(rule.Sentence) == "" || len(rule.Judges) == 0 {
			return outline{}, fmt.Errorf("%s: its default export must be rule({sentence, check, deny, allow}), with a sentence and at least one check", info.File)
		}
		before, _, _ := strings.Cut(s.Files[names[i]+".ts"], "export default")
		info.Line = 1 + strings.Count(before, "\n")
		if rule.Source != "" {
			at := strings.LastIndex(rule.Source, ":")
			line, err := strconv.Atoi(rule.Source[at+1:])
			if at < 1 || err != nil || line < 1 {
				return outline{}, fmt.Errorf("%s: its source is %q; write it as \"AGENTS.md:12\"", info.File, rule.Source)
			}
			info.File, info.Line = rule.Source[:at], line
		}
		if slices.Contains(rule.Judges, "command") {
			info.Kind = Tripwire
		}
		if err := info.confine(rule.AppliesTo); err != nil {
			return outline{}, fmt.Errorf("%s: %w", fileOf(info.Name), err)
		}
		for _, f := range rule.Named {
			if f.Side == sideRead && !slices.Contains(info.Reads, f.Tool) {
				info.Reads = append(info.Reads, f.Tool)
			}
		}
		o.Rules = append(o.Rules, info)
		o.Named = append(o.Named, rule.Named)
	}
	return o, nil
}

// confine reads a rule's appliesTo.
func (info *Info) confine(appliesTo json.RawMessage) error {
	if len(appliesTo) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(appliesTo))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&info.AppliesTo); err != nil {
		return fmt.Errorf("appliesTo takes tools, plans and profiles, each an array of strings (%w)", err)
	}
	if len(info.AppliesTo.Tools) > 0 && !slices.Equal(info.Judges, []string{"call"}) {
		return errors.New("it applies only to some tools, so it can check only calls, and not commands, files or commits")
	}
	return nil
}
