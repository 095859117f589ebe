package agentcli

import (
	"context"
	"io"
	"time"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// A Job is one prompt for an agent, in a fresh conversation.
type Job struct {
	Prompt string
	// Model is a name that the CLI knows; the default is the user's own setting.
	Model string
	// ReadOnly takes away the means to change anything, Scratch included, so the
	// answer is Result.Text. A Box enforces it; without one, the CLI's own flags do.
	ReadOnly bool

	// Dir, Env, Mark and Box are as in sandbox.Command. A Connection fills them in,
	// and Access, Secrets and Live too.
	Dir  string
	Env  []string
	Mark string
	Box  *sandbox.Box

	Access  Access
	gateway *gateway.Gateway

	// Scratch is an existing folder outside the workspace, which the Box must let
	// the agent write. The CLI also keeps its state there while it works.
	Scratch string

	// Hook, if set, is a shell command for the CLI to run before each tool call,
	// whatever the workspace's settings say. The CLI waits HookTimeout for it.
	Hook        string
	HookTimeout time.Duration

	// Rules, if set, judge the tool calls of a CLI that [CLI.Converses].
	Rules Rules
	// Transcript, if set, is told what the agent says and does, one entry at a time. It must clean them.
	Transcript func(transcript.Entry)

	// MaxCostUSD is for a CLI that can stop itself, where its requests do not pass the gateway. 0 means no limit.
	MaxCostUSD float64
	// Secrets are struck out of Live, Log and the Result.
	Secrets *text.Secrets
	// Live, if set, is told what the agent is doing, such as "edit slug.go": one
	// printable line at a time, and never after Work has returned.
	Live func(line string)
	// Log, if set, receives the lines of the CLI's standard output and error.
	// The tests record their streams with it.
	Log io.Writer
}

// Rules judge what an agent does.
type Rules interface {
	// Permit returns why an action is refused, in words for the agent, or nothing.
	Permit(context.Context, machine.Action) (refusal string)
	// Audit returns the rule that an action has broken, or nothing. Only one that ran counts towards later rulings.
	Audit(ctx context.Context, action machine.Action, ran bool) (broken string)
}

// A Result is what came of a Job. Its words are the agent's own, and prove nothing.
type Result struct {
	// Text is the agent's closing words.
	Text string
	// Model is the one that the CLI named, or else the Job's.
	Model string

	// Tokens and CostUSD mean something only if HasTokens and HasCost say so.
	Tokens             Tokens
	CostUSD            float64
	HasTokens, HasCost bool

	// Lagging says that a session's transcript ends before the reply that closes a turn.
	Lagging bool

	// Commands counts the shell commands that the agent asked for.
	Commands int

	// Exit has Stopped set only if the caller's context cut the work off.
	Exit sandbox.Exit

	// Fault says why the CLI could not finish, and Message says so to a person.
	Fault   Fault
	Message string
	// Reset is when a FaultLimit lifts, or zero if that is unknown.
	Reset time.Time
	// Warnings tell the user of things that hindered the work or its checks, and are no fault.
	Warnings []string
	// BrokenRule is one that the agent broke without asking, for which it was stopped.
	BrokenRule string
	// OverBudget is set if the gateway refused a request, and so stopped the CLI.
	OverBudget *engine.OverBudget
}

// Tokens counts tokens in parts that do not overlap.
type Tokens struct {
	Input       int64 // with what was written to the provider's cache
	CachedInput int64 // read from that cache
	Output      int64 // with reasoning
}

// Total is the sum of the parts.
func (t Tokens) Total() int64 { return t.Input + t.CachedInput + t.Output }

// A Fault is a kind of failure of the CLI or its provider, as opposed to poor work.
type Fault string

// The faults, with what to do about each.
const (
	FaultNone      Fault = ""
	FaultLogin     Fault = "login"     // a person must log in or pay: stop
	FaultLimit     Fault = "limit"     // an allowance is used up: wait for Reset
	FaultTransient Fault = "transient" // the provider is out of reach: back off and try again
	FaultOther     Fault = "other"
)
