package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/journal"
)

// steered makes calls in turn, and returns the steering that each had: "a= b=x,y".
// That is its output, so a replay that gave any call other steering would diverge.
func steered(calls ...Call) script {
	return func(r *Run) (any, error) {
		var had []string
		for _, c := range calls {
			var texts []string
			for _, s := range r.Steering(c.Name) {
				texts = append(texts, s.Text)
			}
			had = append(had, c.Name+"="+strings.Join(texts, ","))
			if _, err := Do[any](r, c); err != nil {
				return nil, err
			}
		}
		return strings.Join(had, " "), nil
	}
}

func (g *rig) steer(id, text string) {
	g.Helper()
	_, err := g.Steer(g.Context(), id, text, approver)
	must(g, err)
}

func (g *rig) steerIsRefused(id, why string) {
	g.Helper()
	_, err := g.Steer(g.Context(), id, "x", approver)
	g.refused(err, why)
}

// signedSteer returns a steer that is sound for one run.
func (g *rig) signedSteer(id string) Steer {
	h, err := g.load(id)
	must(g, err)
	s := Steer{Run: id, Text: "x", Nonce: "n"}
	s.Signer, s.Signature, err = sign(approver, h.signedSteer(&s))
	must(g, err)
	return s
}

func (g *rig) postSteer(id string, s Steer) {
	body, err := json.Marshal(message{Steer: &s})
	must(g, err)
	_, err = g.disk.Post(id, body)
	must(g, err)
}

func TestASteerReachesTheNextCallAndStays(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, steered(Wait("a", time.Minute), Ask("b", Question, "?"), call("c", "read")))
		end := g.background(g.Context(), Options{})
		g.steer("r", "x")
		end("needs_human/question")
		g.steer("r", "y")
		equal(g, "ready", g.status("r").Ready, false)
		equal(g, "requests", len(g.drive("needs_human/question").Requests), 1)
		g.decide("q1", Answer)
		equal(g, "steering", string(g.drive("succeeded/completed").Output), `"a= b=x c=x,y"`)
		g.steerIsRefused("r", "has succeeded")
	})
}

func TestASteerReachesAllBeneathItsRunAndNothingElse(t *testing.T) {
	scene(t, func(g *rig) {
		leaf := g.flow("leaf", nil, steered(Wait("a", time.Minute), call("b", "read")))
		task := g.flow("task", nil, inTurn(Child("leaf", leaf)))
		g.begin(nil, func(r *Run) (any, error) {
			if _, err := together(Child("one", task), Child("two", task))(r); err != nil {
				return nil, err
			}
			return steered(Child("later", leaf))(r)
		})
		end := g.background(g.Context(), Options{})
		g.steer("r/2", "two")
		time.Sleep(time.Second)
		count, err := g.Steer(g.Context(), "r", "all", approver)
		must(g, err)
		equal(g, "count", count, 1)
		equal(g, "r", string(end("succeeded/completed").Output), `"later=all"`)
		for id, want := range map[string]string{"r/1/1": `"a= b=all"`, "r/2/1": `"a= b=two,all"`, "r/3": `"a=all b=all"`} {
			equal(g, id, string(g.status(id).Output), want)
		}
	})
}

func TestAParkedChildIsSteeredAndOneThatHasEndedIsNot(t *testing.T) {
	scene(t, func(g *rig) {
		broken := g.flow("broken", nil, inTurn(call("a", "absent")))
		asks := g.flow("asks", nil, steered(Ask("a", Question, "?"), call("b", "read")))
		g.begin(nil, inTurn(Child("broken", broken), Child("asks", asks)))
		g.drive("needs_human/question")
		g.steerIsRefused("r/1", "never goes on")
		g.steer("r", "x")
		g.steer("r/2", "y")
		g.decide("2/q1", Answer)
		g.drive("succeeded/completed")
		equal(g, "steering", string(g.status("r/2").Output), `"a= b=x,y"`)
	})
}

func TestSteeringSurvivesACrash(t *testing.T) {
	for name, c := range map[string]struct {
		tool  string
		fatal Kind
		want  string
	}{
		"before its delivery":          {"read", KindDelivery, `"a=x,y b=x,y"`},
		"in a call that is made again": {"read", KindReceipt, `"a=x,y b=x,y"`},
		"in a call that is recovered":  {"local", KindReceipt, `"a=x b=x,y"`},
	} {
		subscene(t, name, func(g *rig) {
			g.tool("local", Tool{Class: Local}, echo)
			g.begin(nil, steered(call("a", c.tool), call("b", "read")))
			g.steer("r", "x")
			g.crashWhen(func(r Record) bool { return r.Kind == c.fatal })
			g.steer("r", "y")
			equal(g, "steering", string(g.drive("succeeded/completed").Output), c.want)
		})
	}
}

func TestASteerCountsOnceEvenAcrossACrash(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, steered(Ask("a", Question, "?"), call("b", "read")))
		s := g.signedSteer("r")
		g.postSteer("r", s)
		g.crashBefore(KindSteer, "")
		g.postSteer("r", s)
		g.drive("needs_human/question")
		g.postSteer("r", s)
		g.decide("q1", Answer)
		equal(g, "steering", string(g.drive("succeeded/completed").Output), `"a=x b=x"`)
		equal(g, "records", strings.Count(g.dump("r"), "\nsteer "), 1)
	})
}

func TestOnlyTheLatestSteersAreInForce(t *testing.T) {
	scene(t, func(g *rig) {
		g.begin(nil, steered(Ask("a", Question, "?"), call("b", "read")))
		g.steer("r", "first")
		g.drive("needs_human/question")
		for i := range SteersInForce {
			g.steer("r", fmt.Sprint(i))
		}
		g.decide("q1", Answer)
		equal(g, "steering", string(g.drive("succeeded/completed").Output), `"a=first b=0,1,2,3,4,5,6,7,8,9"`)
	})
}

func TestAForgedSteerCountsForNothing(t *testing.T) {
	setUp := func(g *rig) {
		child := g.flow("child", nil, inTurn(Ask("a", Question, "?")))
		start := g.flow("main", nil, inTurn(Child("child", child)))
		for _, id := range []string{"r", "twin"} {
			g.make(id, start)
			_, err := g.Drive(g.Context(), id, Options{})
			must(g, err)
		}
	}
	altered := func(id string, alter func(*Steer)) func(*rig) Steer {
		return func(g *rig) Steer {
			s := g.signedSteer(id)
			alter(&s)
			return s
		}
	}
	byStranger := func(signer []string) func(*rig) Steer {
		return func(g *rig) Steer {
			h, err := g.load("r")
			must(g, err)
			s := Steer{Run: "r", Text: "x", Signer: signer[0]}
			_, s.Signature, err = sign(stranger, h.signedSteer(&s))
			must(g, err)
			return s
		}
	}
	for name, forge := range map[string]func(*rig) Steer{
		"unsigned":               altered("r", func(s *Steer) { s.Signature = nil }),
		"a stranger's":           byStranger(listed(stranger)),
		"in another's name":      byStranger(listed(approver)),
		"text changed":           altered("r", func(s *Steer) { s.Text = "y" }),
		"nonce changed":          altered("r", func(s *Steer) { s.Nonce = "m" }),
		"for another run":        altered("twin", func(*Steer) {}),
		"for a child":            altered("r/1", func(*Steer) {}),
		"a child's, readdressed": altered("r/1", func(s *Steer) { s.Run = "r" }),
		"for an earlier run of this id": func(g *rig) Steer {
			earlier := newRig(g.T, g.TempDir())
			setUp(earlier)
			return earlier.signedSteer("r")
		},
	} {
		for _, kind := range []Kind{KindSteer, KindDelivery} {
			subscene(t, fmt.Sprint(name, " ", kind), func(g *rig) {
				setUp(g)
				before := g.dump("r")
				s := forge(g)
				g.postSteer("r", s)
				g.drive("needs_human/question")
				equal(g, "journal", g.dump("r"), before)

				// Written straight into the journal, with a sound chain, it is damage.
				w, err := g.own(newHistory("r", nil))
				must(g, err)
				w.batch = append(w.batch, Record{Kind: kind, Steer: &s, Delivery: &Delivery{Call: "a", Steers: []Steer{s}}})
				must(g, w.commit())
				w.release()
				_, err = g.Drive(g.Context(), "r", Options{})
				equal(g, "damaged", errors.Is(err, journal.ErrDamaged), true)
			})
		}
	}
}
