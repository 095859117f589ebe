package loop

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/connect/agentcli"
	"github.com/lapwing/lapwing/internal/connect/agents"
	"github.com/lapwing/lapwing/internal/connect/hook"
	"github.com/lapwing/lapwing/internal/connect/hook/relay"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine/state"
	"github.com/lapwing/lapwing/internal/text"
)

// In a hosted loop, the agent is a session of a CLI that the user started. The
// agent's call starts nothing: it listens for that session's hooks, gives the
// first of them the prompt, and is complete at the next stop. Between two such
// calls nobody listens, and the hook waits.

// Socket is where a hosted run listens while a lap waits for its session.
func Socket(home, run string) string {
	return state.Folder(home).Session(relay.SocketName(engine.TopID(run)))
}

// stopGrace is how long a session has to stop once its lap's time is up, at most.
const stopGrace = 2 * time.Minute

// A hostedLap is one lap of a session.
type hostedLap struct {
	*hookServer
	job      Job
	recorder *transcript.Recorder
	deadline time.Time
	stopped  chan struct{}

	turn    sync.Mutex
	session string // that has the prompt
	last    hook.Event
	over    bool
}

func (x *executor) awaitSession(ctx context.Context, a engine.Attempt, job Job, recorder *transcript.Recorder) (s agentResult, err error) {
	limit := x.lapLimit(a)
	t := &hostedLap{
		hookServer: &hookServer{executor: x, record: a.Remark, decided: job.Decided},
		job:        job, recorder: recorder, deadline: time.Now().Add(limit), stopped: make(chan struct{}),
	}
	stop, err := hook.Serve(ctx, Socket(x.Home, x.Run), agents.Lookup(x.spec.Agent.Name).Hook, t.answer)
	if err != nil {
		return s, err
	}
	select {
	case <-t.stopped:
		s.Ending = Exited
		if time.Now().After(t.deadline) {
			s.Ending = TimedOut
		}
	case <-time.After(limit + min(limit, stopGrace)):
		s.Ending = Deserted
	case <-ctx.Done():
		s.Ending = Interrupted
	}
	stop()

	recorder.Add(transcript.Entry{Kind: transcript.Words, Text: t.last.Words()})
	t.report(&s.Work)
	s.Millis = (limit - time.Until(t.deadline)).Milliseconds()
	s.Words = text.Tail(strings.TrimSpace(x.Secrets.Clean(t.last.Words())), wordsBytes)
	if match := reportLine.FindStringSubmatch(text.LastLine(s.Words)); match != nil && match[1] == "ASK" {
		s.Ask = text.Head(match[2], reasonBytes)
	} else if match != nil {
		s.GiveUp = text.Head(match[2], reasonBytes)
	}
	s.used = map[engine.Dimension]int64{engine.Tokens: 0, engine.Cost: 0}
	if t.over {
		agents.Lookup(x.spec.Agent.Name).AwaitTranscript(ctx, t.last.Transcript, x.counted[t.last.Transcript])
	}
	if t.session != "" {
		s.used = x.meter(agents.Lookup(x.spec.Agent.Name), x.spentSince(t.last.Transcript))
	}
	return s, nil
}

var reportLine = regexp.MustCompile(`^\W*(GIVE UP|ASK)\**:\**\s*(.+)$`)

func (t *hostedLap) answer(ctx context.Context, e hook.Event) *hook.Answer {
	if a, settled := t.follow(e); settled {
		return a
	}
	a := &hook.Answer{}
	if !t.spec.Rules.Empty() {
		a = t.rule(ctx, e)
	}
	t.transcribe(e, cmp.Or(a.Reason, a.Specific.Reason))
	return a
}

// transcribe records a call, with its refusal if it has one. Calls are judged side by side, so the two go in together.
func (t *hostedLap) transcribe(e hook.Event, refusal string) {
	call := agents.Lookup(t.spec.Agent.Name).DescribeCall(e.Tool, e.Input, e.Dir)
	t.turn.Lock()
	defer t.turn.Unlock()
	t.recorder.Add(call)
	if refusal != "" {
		t.recorder.Add(transcript.Entry{Kind: transcript.ToolResult, Tool: call.Tool, Text: "refused: " + refusal, Failed: true})
	}
}

// follow moves the lap on by an event. It settles all but a tool call for the rules to judge.
func (t *hostedLap) follow(e hook.Event) (a *hook.Answer, settled bool) {
	t.turn.Lock()
	defer t.turn.Unlock()
	switch moment := e.Moment(); {
	case t.over:
	case moment == hook.Tool && t.session == "":
		a = new(e.Refuse("Lapwing has begun a new lap. End your turn now, and it will give you that lap's instructions."))
	case moment == hook.Tool && time.Now().After(t.deadline):
		a = new(e.Refuse("This lap's time is up. End your turn now, so that Lapwing can run the gate."))
	case moment == hook.Tool:
		return nil, false
	case t.session != e.Session:
		if _, known := t.counted[e.Transcript]; !known { // what came before the loop is not its cost
			t.spentSince(e.Transcript)
		}
		t.session = e.Session
		t.last = hook.Event{Transcript: e.Transcript}
		a = new(e.Tell(t.job.Prompt))
		a.Message = fmt.Sprintf("Lapwing run %s, lap %d. The gate is %s.", t.Run, t.job.Lap, t.job.GateSummary)
	case moment == hook.Stop:
		t.last, t.over = e, true
		close(t.stopped)
	default:
		a = &hook.Answer{}
	}
	return a, true
}

// spentSince returns what the CLI's own transcript has gained since it was last read. So a
// message that is written late is charged with the next lap.
func (x *executor) spentSince(path string) agentcli.Result {
	r := agents.Lookup(x.spec.Agent.Name).Spent(path)
	was, is := x.counted[path], r.Tokens
	x.counted[path] = is
	r.Tokens = agentcli.Tokens{Input: max(is.Input-was.Input, 0), CachedInput: max(is.CachedInput-was.CachedInput, 0), Output: max(is.Output-was.Output, 0)}
	return r
}
