package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// An Agent says who does the work: one that Lapwing knows by name, or any command.
// With neither, the choice is made when the run starts.
type Agent struct {
	Name  string `json:"name,omitempty"`
	Cmd   string `json:"cmd,omitempty"`
	Model string `json:"model,omitempty"`
	// Fallback lists the models that the built-in agent turns to when its own is down.
	Fallback []string `json:"fallback,omitempty"`
	// Substitutes take a loop's lap, in this order, when the agent is at a usage limit or
	// its provider is down. Each model of Fallback is among them, with no agent chosen.
	Substitutes []Agent `json:"substitutes,omitempty"`
}

// Builtin is the name of Lapwing's own agent.
const Builtin = "builtin"

// ACPPrefix begins the name of an agent that speaks the Agent Client Protocol. Its command follows.
const ACPPrefix = "acp:"

// Chosen reports whether a names an agent or a command.
func (a Agent) Chosen() bool { return a.Name != "" || a.Cmd != "" }

// WithSubstitutes returns the agent, and then its substitutes.
func (a Agent) WithSubstitutes() []Agent { return append([]Agent{a}, a.Substitutes...) }

var agentKeys = with(choiceKeys, keys{
	"uses": func(s *Spec, v value) error {
		s.Uses = []string{}
		return add(&s.Uses, v, value.word)
	},
	"fallback": (*Spec).setFallback,
})

// choiceKeys choose one agent.
var choiceKeys = keys{
	"agent": func(s *Spec, v value) (err error) {
		s.Agent.Cmd = ""
		s.Agent.Name, err = s.agentName(v)
		return
	},
	"agent_cmd": func(s *Spec, v value) (err error) {
		s.Agent.Name = ""
		s.Agent.Cmd, err = v.command()
		return
	},
	"model": func(s *Spec, v value) error { return set(&s.Agent.Model, v, value.word) },
}

func (s *Spec) setFallback(v value) error {
	if err := setEach(&s.Agent.Substitutes, v, s.substitute); err != nil {
		return err
	}
	s.Agent.Fallback = nil
	for _, other := range s.Agent.Substitutes {
		if !other.Chosen() {
			s.Agent.Fallback = append(s.Agent.Fallback, other.Model)
		}
	}
	return nil
}

// substitute reads an agent's name, a model's PROVIDER/NAME, or a mapping of choiceKeys.
func (s *Spec) substitute(v value) (Agent, error) {
	if v.shape == mapping {
		other := Spec{known: s.known}
		err := other.apply(v, choiceKeys)
		if err == nil && !other.Agent.Chosen() && !strings.Contains(other.Agent.Model, "/") {
			return Agent{}, v.errorf("a fallback needs agent, agent_cmd, or a model's PROVIDER/NAME")
		}
		return other.Agent, err
	}
	if strings.Contains(v.text, "/") && !strings.HasPrefix(v.text, ACPPrefix) {
		model, err := v.word()
		return Agent{Model: model}, err
	}
	name, err := s.agentName(v)
	return Agent{Name: name}, err
}

func (s *Spec) agentName(v value) (string, error) {
	name, err := v.word()
	if err != nil {
		return "", err
	}
	if command, isACP := strings.CutPrefix(name, ACPPrefix); isACP {
		if strings.TrimSpace(command) == "" {
			return "", v.errorf("%s needs a command after it, as in acp:gemini", ACPPrefix)
		}
		return ACPPrefix + strings.TrimSpace(command), nil
	}
	if known := s.known.Agents; !slices.Contains(known, strings.ToLower(name)) {
		return "", v.errorf("unknown agent %q; %s (for any other program, use agent_cmd, or acp:COMMAND if it speaks that protocol)", name, text.Suggest(name, known))
	}
	return strings.ToLower(name), nil
}

// dropModelIfReplaced forgets the model and the fallback that were chosen for one agent when a layer chooses another.
func (a *Agent) dropModelIfReplaced(layer value) {
	for _, v := range layer.items {
		if v.key == "agent_cmd" || v.key == "agent" && !strings.EqualFold(v.text, cmp.Or(a.Name, Builtin)) {
			a.Model = ""
			a.Fallback = nil
			a.Substitutes = nil
		}
	}
}
