package engine

import "fmt"

// A Subject is what a request is about, where that is too much for its text. A decision's signature covers it.
type Subject struct {
	// From and To are snapshots of the run's workspace, with the work between them.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Paths are the files in question. With none, all of the work is.
	Paths []string `json:"paths,omitempty"`
	// Calls are those that approving lets go.
	Calls []QuotedCall `json:"calls,omitempty"`
	// Summary, if set, is the request's text for a reader who is shown the subject too.
	Summary string `json:"summary,omitempty"`
}

// A QuotedCall is a call for a person to read.
type QuotedCall struct {
	Tool string `json:"tool"`
	Args string `json:"args"`
}

// AskAbout is Ask, for a request that has a subject.
func AskAbout(name string, kind Cause, text string, subject Subject) Call {
	call := Ask(name, kind, text)
	call.builtin.subject = &subject
	return call
}

// stored returns a copy of s as the journal will give it back, since that is what a signature is checked against.
func (s *Subject) stored() *Subject {
	if s == nil {
		return nil
	}
	stored := &Subject{From: s.From, To: s.To, Summary: asStored(s.Summary)}
	for _, path := range s.Paths {
		stored.Paths = append(stored.Paths, asStored(path))
	}
	for _, call := range s.Calls {
		stored.Calls = append(stored.Calls, QuotedCall{asStored(call.Tool), asStored(call.Args)})
	}
	return stored
}

// signed returns the bytes that stand for s in a signature.
func (s *Subject) signed() []byte {
	return fmt.Appendf(nil, "subject %q %q %q %q %q", s.From, s.To, s.Paths, s.Calls, s.Summary)
}
