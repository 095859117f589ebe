package agentcli

import (
	"slices"
	"time"

	"github.com/lapwing/lapwing/internal/text"
)

// MaxText bounds the agent's closing words, in bytes.
const MaxText = 1 << 20

const (
	// maxCount and maxCost keep sums from overflowing, whatever a CLI claims.
	maxCount = 1 << 50
	maxCost  = 1e9

	// maxWarnings keeps an agent from filling the journal.
	maxWarnings = 10

	// loginAttempts leaves a CLI time to renew a token that has just expired.
	loginAttempts = 3
	// maxAttempts and maxWait bound the retrying that is left to a CLI. Beyond
	// them the caller does better, since its waiting is free.
	maxAttempts = 10
	maxWait     = 2 * time.Minute
)

// Progress is what a CLI's events have told so far. A Driver fills it in.
type Progress struct {
	Result
	// Finished is set once the CLI has given its result.
	Finished bool

	abandoned bool                // the CLI is retrying in vain, and must be stopped
	pieces    []byte              // of the message that is being streamed
	openCalls map[string]openCall // by id
	toolVerbs map[string]string
	job       Job
	now       func() time.Time
}

func newProgress(c *CLI, job Job) *Progress {
	return &Progress{Result: Result{Model: job.Model}, toolVerbs: c.ToolVerbs, job: job, now: time.Now}
}

// Now returns the time, which tests fix.
func (p *Progress) Now() time.Time { return p.now() }

// AddTokens adds to the tokens used.
func (p *Progress) AddTokens(more Tokens) {
	add := func(sum *int64, n int64) { *sum = min(*sum+min(max(n, 0), maxCount), maxCount) }
	add(&p.Tokens.Input, more.Input)
	add(&p.Tokens.CachedInput, more.CachedInput)
	add(&p.Tokens.Output, more.Output)
	p.HasTokens = true
}

// SetTokens replaces the tokens used with a total.
func (p *Progress) SetTokens(total Tokens) {
	p.Tokens = Tokens{}
	p.AddTokens(total)
}

// SetCost records the cost so far.
func (p *Progress) SetCost(usd float64) {
	p.CostUSD = min(max(usd, 0), maxCost)
	p.HasCost = true
}

// Fail records an error. It must come from a field that only the CLI fills, never
// from the words of the model or of a tool. status is HTTP's, or 0.
func (p *Progress) Fail(status int, message string) {
	p.FailAs(classify(status, message), message)
}

// FailAs is Fail for an error whose kind is known.
func (p *Progress) FailAs(fault Fault, message string) {
	if p.abandoned {
		return // keep the reason
	}
	p.Fault = fault
	p.Message = message
	p.Reset = time.Time{}
	if fault == FaultLimit {
		p.Reset = resetIn(message, p.now(), zoneOf(p.job.Env))
	}
}

// Retrying notes that the CLI will repeat a failed request after wait, and gives
// up on the CLI if that is pointless. status and message are as for Fail.
func (p *Progress) Retrying(status int, message string, attempt int, wait time.Duration) {
	fault := classify(status, message)
	switch {
	case fault == FaultLogin && attempt >= loginAttempts:
		p.FailAs(FaultLogin, message)
	case wait > maxWait:
		p.FailAs(FaultLimit, message)
		p.Reset = p.now().Add(wait)
	case attempt > maxAttempts && fault == FaultLimit:
		p.FailAs(FaultLimit, message)
	case attempt > maxAttempts:
		p.FailAs(FaultTransient, message)
	default:
		p.show("retry after " + message)
		return
	}
	p.abandoned = true
}

// Warn adds a sentence to the warnings, unless it is empty or there already.
func (p *Progress) Warn(sentence string) {
	sentence = p.oneLine(sentence, messageBytes)
	if sentence != "" && len(p.Warnings) < maxWarnings && !slices.Contains(p.Warnings, sentence) {
		p.Warnings = append(p.Warnings, sentence)
	}
}

func (p *Progress) show(activity string) {
	line := p.oneLine(activity, liveBytes)
	if p.job.Live != nil && line != "" {
		p.job.Live(line)
	}
}

// oneLine strikes secrets before it cuts, or half of one could be left.
func (p *Progress) oneLine(s string, n int) string {
	return text.OneLine(text.StrikeKeys(p.job.Secrets.Clean(s)), n)
}
