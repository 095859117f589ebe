package spec

import (
	"net/url"
	"strings"
)

// unattendedKeys are for work that nobody watches: what to do, and what to do with it after.
var unattendedKeys = keys{
	"review":   (*Spec).setReview,
	"commit":   func(s *Spec, v value) error { return set(&s.Commit, v, value.boolean) },
	"worktree": func(s *Spec, v value) error { return set(&s.Worktree, v, value.boolean) },
	"issue":    func(s *Spec, v value) error { return set(&s.IssueRef, v, value.word) },
	"pr":       func(s *Spec, v value) error { return set(&s.PullRequest, v, value.boolean) },
	"watch":    func(s *Spec, v value) error { return set(&s.Watch, v, value.boolean) },
	"notify":   func(s *Spec, v value) error { return setEach(&s.Notify, v, notice) },
}

// A Review has a second agent try to refute work that the gate has passed.
type Review struct {
	Agent  Agent  `json:"agent"`            // the run's own, unless chosen
	Prompt string `json:"prompt,omitempty"` // what to look for
	// IfGreen marks the review that nobody asked for. It is made only where the gate was green before any work.
	IfGreen bool `json:"if_green,omitempty"`
}

// setReview reads true or false, an agent's name, or a mapping.
func (s *Spec) setReview(v value) error {
	s.NoReview = false
	if on, err := v.boolean(); err == nil {
		s.Review, s.NoReview = nil, !on
		if on {
			s.Review = &Review{}
		}
		return nil
	}
	if v.shape == scalar {
		name, err := s.agentName(v)
		s.Review = (&Review{Agent: Agent{Name: name}})
		if err != nil {
			return v.bad("true, false or an agent's name; to say what to look for, write `review: {prompt: TEXT}`")
		}
		return nil
	}
	r := Spec{known: s.known}
	err := r.apply(v, with(choiceKeys, promptKey, keys{"fallback": (*Spec).setFallback}))
	s.Review = &Review{Agent: r.Agent, Prompt: r.Prompt}
	return err
}

// A Notice is a way to tell a person that a run has stopped: a command or a webhook.
type Notice struct {
	Run string `json:"run,omitempty"`
	// URL may be $NAME, which keeps an address with a token in it out of the journal.
	URL string `json:"url,omitempty"`
}

func notice(v value) (n Notice, err error) {
	switch {
	case v.shape == mapping:
		err = fields(v, &n, map[string]func(*Notice, value) error{
			"run": func(n *Notice, v value) error { return set(&n.Run, v, value.command) },
			"url": func(n *Notice, v value) error { return set(&n.URL, v, value.webhook) },
		})
		if err != nil {
			return n, err
		}
		if len(v.items) != 1 {
			return n, v.errorf("give either `run: COMMAND` or `url: ADDRESS`")
		}
	case strings.HasPrefix(v.text, "http://"), strings.HasPrefix(v.text, "https://"):
		n.URL, err = v.webhook()
	default:
		n.Run, err = v.command()
	}
	return n, err
}

func (v value) webhook() (string, error) {
	address, err := v.word()
	if name, ok := strings.CutPrefix(address, "$"); err != nil || ok && variableName.MatchString(strings.Trim(name, "{}")) {
		return address, err
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", v.bad("an http or https address, or $NAME of a variable that holds one")
	}
	return address, nil
}
