package verdict

import (
	"slices"
)

// A FindingLog records which earlier findings the agent was told of, and what a person
// decided on them. It is plain data, and its methods do no I/O, so a flow can replay them.
type FindingLog struct {
	// Told has the subjects that the agent has had a lap to fix, and Refused
	// those whose files a person has said must stay put back.
	Told    []string `json:"told,omitempty"`
	Refused []string `json:"refused,omitempty"`
	// Approved and Rejected have the IDs of findings.
	Approved []string `json:"approved,omitempty"`
	Rejected []string `json:"rejected,omitempty"`
}

// A Step is what follows from a judgement.
type Step int

// The steps.
const (
	AnotherLap Step = iota
	NeedsApproval
	Verified
	NoRegression
)

// Next is the table of docs/reference/verdict.md. It returns the step, and the findings that it is for.
// proofOptional says that a change may succeed though nothing shows it.
func (s FindingLog) Next(green bool, j Judgement, proofOptional bool) (Step, []Finding) {
	open := slices.DeleteFunc(slices.Clone(j.Findings), func(f Finding) bool { return slices.Contains(s.Approved, f.ID) })
	putBack := slices.DeleteFunc(slices.Clone(open), func(f Finding) bool { return !f.Kind.IsPutBack() })
	switch {
	case slices.ContainsFunc(open, s.isRejected):
		return AnotherLap, open
	case slices.ContainsFunc(putBack, s.wasTold):
		return NeedsApproval, open
	case len(putBack) > 0, !green, j.Empty:
		return AnotherLap, open
	case len(open) > 0:
		return s.agentOrPerson(open), open
	case j.Proven:
		return Verified, nil
	case proofOptional:
		return NoRegression, nil
	}
	unproven := Finding{Kind: Unproven, ID: j.Evidence.Tree}
	if j.Rebuilt != "" {
		unproven.What = []string{"the old source was tried beside the new " + j.Rebuilt + ", which git ignores; if the tests run that, they or the gate must build it first"}
	}
	switch {
	case slices.Contains(s.Approved, unproven.ID):
		return NoRegression, nil
	case s.isRejected(unproven):
		return AnotherLap, []Finding{unproven}
	}
	return s.agentOrPerson([]Finding{unproven}), []Finding{unproven}
}

func (s FindingLog) agentOrPerson(open []Finding) Step {
	if slices.ContainsFunc(open, func(f Finding) bool { return f.Kind.agentFirst() && !s.wasTold(f) }) {
		return AnotherLap
	}
	return NeedsApproval
}

// subjects are what makes a later finding the same as f, whatever the files then hold.
func (f Finding) subjects() []string {
	if len(f.Paths) == 0 {
		return []string{string(f.Kind)}
	}
	subjects := make([]string, len(f.Paths))
	for i, path := range f.Paths {
		subjects[i] = string(f.Kind) + " " + path
	}
	return subjects
}

func (f Finding) isIn(subjects []string) bool {
	return slices.ContainsFunc(f.subjects(), func(subject string) bool { return slices.Contains(subjects, subject) })
}

func (s FindingLog) wasTold(f Finding) bool { return f.isIn(s.Told) }

func (s FindingLog) isRejected(f Finding) bool {
	return slices.Contains(s.Rejected, f.ID) || f.isIn(s.Refused)
}

// Open returns the findings of one kind that no person has approved.
func (s FindingLog) Open(findings []Finding, kind Kind) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind != kind || slices.Contains(s.Approved, f.ID) })
}

// WouldAsk reports whether one of some findings that are put back is due to go to a person.
func (s FindingLog) WouldAsk(putBack []Finding) bool {
	step, _ := s.Next(false, Judgement{Findings: putBack}, false)
	return step == NeedsApproval
}

// Tell notes that the agent gets a lap to fix some findings.
func (s *FindingLog) Tell(findings []Finding) {
	for _, f := range findings {
		if !s.wasTold(f) {
			s.Told = append(s.Told, f.subjects()...)
		}
	}
}

// Decide notes a person's decision on the findings of one request.
func (s *FindingLog) Decide(findings []Finding, approved bool) {
	for _, f := range findings {
		switch {
		case approved:
			s.Approved = append(s.Approved, f.ID)
			// A further change to the same files starts with the agent again.
			s.Told = slices.DeleteFunc(slices.Clone(s.Told), func(subject string) bool { return slices.Contains(f.subjects(), subject) })
		case f.Kind.IsPutBack():
			s.Refused = append(s.Refused, f.subjects()...)
		default:
			s.Rejected = append(s.Rejected, f.ID)
		}
	}
}

// FrozenFinding returns the finding for a frozen file that a tree has changed.
func FrozenFinding(path, what, tree string) Finding {
	return Finding{Kind: Frozen, Paths: []string{path}, What: []string{what}, ID: tree + " " + path}
}
