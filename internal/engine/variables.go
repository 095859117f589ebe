package engine

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/text"
)

// The variables in a run's settings decide which account its effects reach. A run is
// bound to the values that it first had, and the journal keeps only a hash of each.

// hashRounds slows down guesses at a weak password, and takes a few milliseconds.
const hashRounds = 20_000

func hashVariable(seed, name, value string) (string, error) {
	sum, err := pbkdf2.Key(sha256.New, value, []byte(seed+"\x00"+name), hashRounds, 16)
	return hex.EncodeToString(sum), err
}

// LoginPrefix and a service's name make the name of a variable that stands for the user's login to that
// service. Its value is the same for as long as the login lasts, and empty if there is none.
const LoginPrefix = "login:"

// variablesOf returns the variables of a run that are set here. A child has none of its own.
func (e *Engine) variablesOf(s Start) map[string]string {
	if e.Variables == nil || s.Parent != "" {
		return nil
	}
	return e.Variables(s)
}

// withValues leaves out the logins that there are none of.
func withValues(variables map[string]string) map[string]string {
	values := maps.Clone(variables)
	maps.DeleteFunc(values, func(name, value string) bool { return value == "" && strings.HasPrefix(name, LoginPrefix) })
	return values
}

// isCredential reports whether one account may have other values of a variable, at other times or on other machines.
func isCredential(name, value string) bool {
	return strings.HasPrefix(name, LoginPrefix) || text.IsSecret(name, value)
}

// isAboutMachine reports whether a variable says where things are on one machine.
func isAboutMachine(name string) bool {
	return slices.Contains([]string{"HOME", "PATH", "PWD", "TMPDIR", "USER"}, name) || strings.HasPrefix(name, "XDG_")
}

// submittedVariables returns those by which whoever starts a run chooses its account.
// A worker has paths of its own, so for a queued run those are left out.
func (e *Engine) submittedVariables(s Start) map[string]string {
	values := withValues(e.variablesOf(s))
	if s.Queue != "" {
		maps.DeleteFunc(values, func(name, _ string) bool { return isAboutMachine(name) })
	}
	return values
}

// bindSubmitted returns the hashes that a new run is bound to from its start. Only a queued run has any, since
// another is first driven by whoever made it. A worker may have keys of its own, so a credential has no hash
// yet: no worker that lacks it may take the run, and the first that does binds it.
func (e *Engine) bindSubmitted(s Start) (map[string]string, error) {
	if s.Queue == "" {
		return nil, nil
	}
	bound := map[string]string{}
	for name, value := range e.submittedVariables(s) {
		if isCredential(name, value) {
			bound[name] = ""
			continue
		}
		hash, err := hashVariable(s.Seed, name, value)
		if err != nil {
			return nil, err
		}
		bound[name] = hash
	}
	return bound, nil
}

// A Difference is how the variables of two runs differ.
type Difference int

// The differences. A variable that only one of the runs has makes none.
const (
	SameValues  Difference = iota
	OtherKeys              // only secrets differ: another account's, or the same one's after a rotation
	OtherValues            // so they reach another account
)

// CompareVariables says how the variables that s would have, if it were started here, differ from those that a run is bound to.
func (e *Engine) CompareVariables(s Start, id string) (Difference, error) {
	values := e.submittedVariables(s)
	if len(values) == 0 {
		return SameValues, nil
	}
	h, err := e.load(id)
	if err != nil {
		return SameValues, err
	}
	difference := SameValues
	for name, value := range values {
		hash, err := hashVariable(h.start.Seed, name, value)
		switch bound := h.variables[name]; {
		case err != nil:
			return SameValues, err
		case bound == "" || bound == hash:
		case isCredential(name, value):
			difference = OtherKeys
		default:
			return OtherValues, nil
		}
	}
	return difference, nil
}

// bindVariables refuses a run whose variables have changed, and binds those that it has for the first time.
// The context that it returns is for the run's calls: see [BoundValue].
func (w *writer) bindVariables(ctx context.Context) (context.Context, error) {
	if w.engine.Variables == nil || w.start.Parent != "" {
		return ctx, w.err
	}
	all := w.engine.variablesOf(w.start)
	current := withValues(all)
	for _, name := range slices.Sorted(maps.Keys(w.variables)) {
		if _, set := current[name]; !set {
			return nil, w.refuseUnset(name)
		}
	}
	unbound := map[string]string{}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(current)) {
		hash, err := hashVariable(w.start.Seed, name, current[name])
		switch bound := w.variables[name]; {
		case err != nil:
			return nil, err
		case bound == "":
			unbound[name] = hash
		case bound != hash:
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 {
		return nil, w.refuseChanged(changed, current)
	}
	if len(unbound) > 0 {
		w.record(Record{Kind: KindBinding, Variables: unbound})
	}
	return context.WithValue(ctx, boundKey{}, all), w.err
}

func (w *writer) refuseUnset(name string) error {
	if service, isLogin := strings.CutPrefix(name, LoginPrefix); isLogin {
		return Refuse("run %s began with a login to %s, and there is none here; run `lapwing login %[2]s`, and resume the run", w.id, service)
	}
	return Refuse("run %s began with the variable %s, which is not set here; set it, and resume the run", w.id, name)
}

// refuseChanged names every variable that has changed. Only a key or a login is likely to have done so harmlessly.
func (w *writer) refuseChanged(names []string, values map[string]string) error {
	var changes []string
	accept := "lapwing resume " + w.id
	if w.outcome.State == Failed {
		accept += " --repair"
	}
	advice := "Put that back as it was or, for a rotated key or a new login to the same account, run"
	for _, name := range names {
		accept += " --accept-variable " + name
		if service, isLogin := strings.CutPrefix(name, LoginPrefix); isLogin {
			changes = append(changes, "another login to "+service)
		} else {
			changes = append(changes, "another value of the variable "+name)
		}
		if !isCredential(name, values[name]) {
			advice = "Put that back as it was. All that the run has read, and any list that was signed, is of the old account, " +
				"so for another one start a new run. Only if the account is the same, run"
		}
	}
	return Refuse("run %s began with %s, so its calls could reach another account. %s `%s`", w.id, strings.Join(changes, " and "), advice, accept)
}

type boundKey struct{}

// BoundValue returns, given the context of a call, the value that a variable had when its top-level run was
// taken up. A tool needs that for one which can change while the run is under way, as a login can.
func BoundValue(ctx context.Context, name string) (value string, known bool) {
	values, _ := ctx.Value(boundKey{}).(map[string]string)
	value, known = values[name]
	return value, known
}

// acceptVariables binds some variables to their present values. A worker binds them to its own.
func (w *writer) acceptVariables(names []string) error {
	if len(names) == 0 {
		return nil
	}
	current := withValues(w.engine.variablesOf(w.start))
	accepted := map[string]string{}
	for _, name := range names {
		if _, bound := w.variables[name]; !bound {
			return Refuse("run %s is not bound to a variable %s", w.id, name)
		}
		if w.start.Queue != "" {
			accepted[name] = ""
			continue
		}
		value, set := current[name]
		if !set {
			return w.refuseUnset(name)
		}
		hash, err := hashVariable(w.start.Seed, name, value)
		if err != nil {
			return err
		}
		accepted[name] = hash
	}
	w.record(Record{Kind: KindBinding, Variables: accepted})
	return w.err
}
