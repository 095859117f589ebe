package agentcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/lapwing/lapwing/internal/connect/gateway"
	"github.com/lapwing/lapwing/internal/connect/transcript"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

const (
	// exitGrace is how long a CLI may keep running after it has given its result.
	exitGrace    = 10 * time.Second
	messageBytes = 1 << 10
	liveBytes    = 200
)

// Work runs the CLI on a job until it finishes or ctx ends. An error means that
// it could not be run, or not cleaned up after; how it fared is in the Result,
// whose usage holds in either case.
func (a Agent) Work(ctx context.Context, job Job) (_ Result, err error) {
	if strings.TrimSpace(job.Prompt) == "" || !filepath.IsAbs(job.Scratch) {
		return Result{}, fmt.Errorf("run %s: a job needs a prompt and an absolute scratch folder", a.Name)
	}
	d := a.NewDriver()
	l := &Launch{Job: job, args: a.commandLine()}
	defer func() {
		err = errors.Join(err, l.cleanUp())
		if err != nil {
			err = fmt.Errorf("run %s: %w", a.Name, err)
		}
	}()
	if err := l.prepare(a.CLI, d); err != nil {
		return Result{}, err
	}

	p := newProgress(a.CLI, job)
	errorTail, err := a.run(ctx, l, d, p)
	d.End(p, l.transcripts)
	return a.result(p, errorTail), err
}

// run feeds the process's events to the driver, and ends a process that has
// nothing more to give. It returns the end of the standard error.
func (a Agent) run(ctx context.Context, l *Launch, d Driver, p *Progress) (errorTail string, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	graceTimer := time.AfterFunc(math.MaxInt64, stop) // the CLI's result sets it
	defer graceTimer.Stop()

	var logging sync.Mutex
	log := func(line string) {
		if l.Log != nil {
			logging.Lock()
			defer logging.Unlock()
			_, _ = io.WriteString(l.Log, line+"\n") // a full disk is no reason to drop the work
		}
	}
	conversation, converses := d.(Conversation)
	var progressing sync.Mutex // guards p, which the gateway adds to as well
	stdout := &lineSplitter{each: func(line []byte) {
		log(l.Secrets.Strike(string(line)))
		progressing.Lock()
		defer progressing.Unlock()
		wasFinished := p.Finished
		d.Event(p, line)
		switch {
		case p.abandoned, p.Finished && converses:
			stop()
		case !p.Finished:
			graceTimer.Stop()
		case !wasFinished:
			graceTimer.Reset(a.exitGrace)
		}
	}}
	stdout.dropped = func(start []byte) {
		progressing.Lock()
		defer progressing.Unlock()
		p.transcribe(transcript.Entry{Kind: transcript.Gap, Text: fmt.Sprintf("an event of more than %d MiB was left out", maxEvent>>20)})
		if converses {
			conversation.Oversized(start)
		}
	}
	last := text.Last{Max: messageBytes}
	stderr := &text.Lines{Secrets: l.Secrets, Each: func(line string) {
		log(line)
		last.Add(line)
	}}

	command := l.command(stdout, stderr)
	if converses {
		var hangUp func()
		command.Input, hangUp, err = converse(running, conversation, stop)
		if err != nil {
			return "", err
		}
		defer hangUp()
	}
	watchesGateway := converses && l.gateway != nil
	if watchesGateway {
		l.gateway.OnFailure(func(f gateway.Failure) {
			progressing.Lock()
			defer progressing.Unlock()
			p.Retrying(f.Status, f.Message, f.InARow, f.Wait)
			if p.abandoned {
				stop()
			}
		})
	}

	exit, err := sandbox.Run(running, command)
	stdout.flush()
	stderr.Flush()
	var lastRequest gateway.Failure
	if watchesGateway {
		lastRequest = l.gateway.Close().Last
	}
	p.Exit = exit
	if p.Exit.Stopped && ctx.Err() == nil { // our signal says nothing of the work
		p.Exit.Stopped = false
		p.Exit.Code = 0
	}
	p.blameProvider(lastRequest)
	return last.String(), err
}

// result turns the progress into a Result that is safe to keep and to show.
func (a Agent) result(p *Progress, errorTail string) Result {
	r := p.Result
	switch {
	case r.Exit.Stopped && r.Fault == FaultOther: // the CLI reports being stopped as an error
		r.Fault = FaultNone
		r.Message = ""
	case !r.Exit.Stopped && !p.Finished && r.Fault == FaultNone:
		r.Fault = FaultOther
		r.Message = fmt.Sprintf("%s exited %d without a result", a.Name, r.Exit.Code)
		if errorTail != "" {
			r.Message += ": " + errorTail
		}
	}
	if r.Fault != FaultNone && r.Exit.Code == 0 {
		r.Exit.Code = 1
	}
	r.Text = text.Tail(strings.TrimSpace(p.job.Secrets.Clean(r.Text)), MaxText)
	r.Model = p.oneLine(r.Model, liveBytes)
	r.Message = p.oneLine(r.Message, 2*messageBytes)
	r.BrokenRule = p.oneLine(r.BrokenRule, messageBytes)
	if r.Fault == FaultLogin {
		r.Message = strings.TrimSuffix(r.Message, ".") + ". To log in, " + a.LoginHelp + "."
	}
	return r
}
