package spec

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/gate"
)

type keys = map[string]func(*Spec, value) error

// specKeys is all that front matter can say. A flag sets the key of its name.
var specKeys = keys{
	"until":       func(s *Spec, v value) (err error) { s.Until, err = checks(v); return },
	"agent_cmd":   func(s *Spec, v value) (err error) { s.AgentCmd, err = v.command(); return },
	"budget":      func(s *Spec, v value) error { return fields(v, s, budgetKeys) },
	"writable":    func(s *Spec, v value) (err error) { s.Writable, err = each(v, s.path); return },
	"allow_green": func(s *Spec, v value) error { return choose(v, &s.AllowGreen, &s.WorkFirst) },
	"work_first":  func(s *Spec, v value) error { return choose(v, &s.WorkFirst, &s.AllowGreen) },
	"agent":       unsupported,
	"model":       unsupported,
	"protect":     unsupported,
	"editable":    unsupported,
	"sandbox":     unsupported,
}

// configKeys is all that lapwing.yaml can say.
var configKeys = with(specKeys, keys{
	"approvers": func(s *Spec, v value) (err error) { s.Approvers, err = each(v, publicKey); return },
})

var budgetKeys = keys{
	"laps":     limit(engine.Laps, func(v value) (int64, error) { return v.count(1) }),
	"steps":    limit(engine.Steps, func(v value) (int64, error) { return v.count(1) }),
	"time":     limit(engine.Time, func(v value) (int64, error) { d, err := v.duration(); return d.Milliseconds(), err }),
	"tokens":   limit(engine.Tokens, orNone(func(v value) (int64, error) { return v.count(1) })),
	"cost":     limit(engine.Cost, orNone(value.dollars)),
	"effects":  limit(engine.Effects, orNone(func(v value) (int64, error) { return v.count(0) })),
	"lap_time": func(s *Spec, v value) (err error) { s.LapTime, err = v.duration(); return },
}

// rivals are pairs of keys that one layer may not set together. A later layer's
// choice replaces an earlier one's.
var rivals = [][2]string{{"allow_green", "work_first"}, {"agent", "agent_cmd"}}

func (s *Spec) apply(root value, known keys) error {
	for _, pair := range rivals {
		set := slices.DeleteFunc(slices.Clone(root.items), func(v value) bool {
			on, err := v.boolean()
			return !slices.Contains(pair[:], v.key) || err == nil && !on
		})
		if len(set) == 2 {
			return set[1].errorf("cannot be used with %s; choose one", strings.TrimSuffix(set[0].key+" at "+set[0].where, " at "))
		}
	}
	return fields(root, s, known)
}

func (s *Spec) applyFlags(flags []Flag) error {
	root := value{shape: mapping}
	for _, flag := range flags {
		v := value{where: "--" + flag.Name, key: strings.ReplaceAll(flag.Name, "-", "_"), text: flag.Values[0]}
		if len(flag.Values) > 1 {
			v.shape = list
			for _, text := range flag.Values {
				v.items = append(v.items, value{where: v.where, text: text})
			}
		}
		if dimension, ok := strings.CutPrefix(v.key, "max_"); ok {
			v.key = dimension
			v = value{where: v.where, key: "budget", shape: mapping, items: []value{v}}
		}
		root.items = append(root.items, v)
	}
	return s.apply(root, with(specKeys, keys{"prompt": (*Spec).setPrompt}))
}

func (s *Spec) setPrompt(v value) error {
	if !utf8.ValidString(v.text) {
		return v.errorf("not UTF-8 text")
	}
	s.Prompt = v.text
	return nil
}

func with(base, more keys) keys {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func unsupported(_ *Spec, v value) error {
	return v.errorf("this release does not support %s; leave it out", v.key)
}

func choose(v value, this, rival *bool) (err error) {
	if *this, err = v.boolean(); *this {
		*rival = false
	}
	return err
}

func limit(d engine.Dimension, read func(value) (int64, error)) func(*Spec, value) error {
	return func(s *Spec, v value) error {
		amount, err := read(v)
		s.Budget[d] = engine.Limit{Max: amount}
		return err
	}
}

// orNone lets a limit be lifted. Those on laps, steps and time cannot be, so every run ends.
func orNone(read func(value) (int64, error)) func(value) (int64, error) {
	return func(v value) (int64, error) {
		if strings.EqualFold(v.text, "none") {
			return engine.Unlimited, nil
		}
		return read(v)
	}
}

func publicKey(v value) (string, error) {
	line, err := v.word()
	if err != nil {
		return "", err
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err != nil {
		return "", v.errorf("not an SSH public key; paste the line from a file such as ~/.ssh/id_ed25519.pub")
	}
	return line, nil
}

const (
	maxChecks = 50
	maxRepeat = 10_000
)

func checks(v value) ([]gate.Check, error) {
	items := v.many()
	switch {
	case len(items) == 0:
		return nil, v.errorf("the gate is empty; name a command that exits 0 when the work is done")
	case len(items) > maxChecks:
		return nil, v.errorf("more than the limit of %d checks; gather them in a script", maxChecks)
	case v.shape == flowList && shellTest(items[0].text):
		return nil, v.errorf("YAML reads [ ... ] as a list; put a shell test in single quotes")
	}
	return each(v, check)
}

// shellTest spots `[ -f done ]` and `[ a = b ]` that lost their brackets to YAML.
func shellTest(inside string) bool {
	words := strings.Fields(inside)
	return strings.HasPrefix(inside, "-") || len(words) == 3 && slices.Contains([]string{"=", "!=", "-eq", "-ne", "-gt", "-ge", "-lt", "-le"}, words[1])
}

var checkKeys = map[string]func(*gate.Check, value) error{
	"run":     func(c *gate.Check, v value) (err error) { c.Run, err = v.command(); return },
	"timeout": func(c *gate.Check, v value) (err error) { c.Timeout, err = v.duration(); return },
	"repeat": func(c *gate.Check, v value) error {
		n, err := v.count(1)
		if c.Repeat = int(n); n > maxRepeat {
			return v.errorf("more than the limit of %d repetitions", maxRepeat)
		}
		return err
	},
}

func check(v value) (c gate.Check, err error) {
	if v.shape != mapping {
		c.Run, err = v.command()
		return c, err
	}
	if len(v.items) == 1 && strings.Contains(v.items[0].key, " ") {
		return c, v.errorf("YAML reads a command with `: ` in it as a key; put it in single quotes")
	}
	if err = fields(v, &c, checkKeys); err == nil && c.Run == "" {
		err = v.errorf("the check has no command; add `run: COMMAND`")
	}
	return c, err
}
