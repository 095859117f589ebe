package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/report"
	"golang.org/x/crypto/ssh"
)

// maxAnswer bounds a decision's text, which goes into later prompts.
const maxAnswer = 16 << 10

// A Decision is a person's answer to a request, before it is signed. If it names no request,
// it is for the only one that it could settle.
type Decision struct {
	engine.Decision
	// All applies it to every approval that is waiting.
	All bool
	// Strike, if set, numbers the effects to leave out of a list that is approved, as in "3,7-9".
	Strike *string
	// KeyPath is the key to sign with. The default is the first at hand that the run trusts.
	KeyPath string
}

// Signed says how a decision was recorded.
type Signed struct {
	By       string   `json:"signed_by"` // the key's fingerprint
	Warning  string   `json:"warning,omitempty"`
	Requests []string `json:"-"`
}

// Decide checks a person's decision on a request of s, signs it and records it.
func (r *Runner) Decide(ctx context.Context, s engine.Status, d Decision) (Signed, error) {
	requests, err := d.requests(s)
	if err != nil {
		return Signed{}, err
	}
	d.Request = requests[0]
	if err := d.check(); err != nil {
		return Signed{}, err
	}
	if err := r.checkResult(s, d.Decision); err != nil {
		return Signed{}, err
	}
	if d.Struck, err = d.struck(s); err != nil {
		return Signed{}, err
	}
	rejectsList := d.Kind == engine.Reject && slices.ContainsFunc(s.Requests, func(q engine.Request) bool { return q.ID == d.Request && q.List != nil })
	if s.Start.Queue != "" && !rejectsList { // its workers go on at once, with no resume
		if err := r.refuseIfOvertaken(s); err != nil {
			return Signed{}, err
		}
	}
	signer, err := r.signerFor(s.Start, d.KeyPath)
	if err != nil {
		return Signed{}, refuse(err)
	}
	ctx, stop := context.WithTimeout(ctx, ownerTimeout)
	defer stop()
	signed := Signed{By: ssh.FingerprintSHA256(signer.PublicKey()), Requests: requests}
	return signed, r.Engine.Decide(ctx, s.ID, d.Decision, signer, requests[1:]...)
}

// requests returns the ids of those that d is meant for.
func (d Decision) requests(s engine.Status) (ids []string, err error) {
	if d.Request != "" {
		return []string{d.Request}, nil
	}
	for _, q := range s.Requests {
		if q.Takes(d.Kind) && (!d.All || q.Kind == engine.Approval) {
			ids = append(ids, q.ID)
		}
	}
	switch {
	case len(ids) == 0:
		return nil, engine.Refuse("run %s is %s, and has no open request that this settles, or it has been decided already; try:\n  %s", s.ID, s.Outcome, strings.Join(report.Next(s), "\n  "))
	case len(ids) > 1 && !d.All:
		return nil, engine.Refuse("run %s has %d such requests; name one, as `lapwing show %[1]s` lists them", s.ID, len(ids))
	}
	return ids, nil
}

func (d Decision) check() error {
	switch {
	case len(d.Text) > maxAnswer || !utf8.ValidString(d.Text+d.Result):
		return engine.Refuse("the text must be UTF-8, and at most 16 KiB; put more in a file, and name that")
	case d.Kind == engine.Answer && strings.TrimSpace(d.Text) == "":
		return engine.Refuse("the answer is blank; fill it in")
	case d.Result != "" && d.Kind != engine.Done:
		return engine.Refuse("only an effect that is done has a result")
	case d.Result != "" && !json.Valid([]byte(d.Result)):
		return engine.Refuse(`the result is not JSON, such as {"id": 7}; in a shell, quote it`)
	}
	return nil
}

// Asker returns the id of the run that made a request of s: that run, or one beneath it.
func Asker(s engine.Status, request string) string { return path.Join(s.ID, path.Dir(request)) }

// toolOf returns the outside tool whose call a request is about. It is zero for any other.
func (r *Runner) toolOf(s engine.Status, q engine.Request) (service.Tool, error) {
	start, err := r.Engine.StartOf(Asker(s, q.ID))
	if err != nil {
		return service.Tool{}, err
	}
	tool, _ := flows.Of(start.Flow).Settings(r.Host, start).Catalog.Find(q.Tool)
	return tool, nil
}

// SampleResult shows the form of the result that a person must give for an effect in doubt, if they must give one.
func (r *Runner) SampleResult(s engine.Status, q engine.Request) (json.RawMessage, error) {
	tool, err := r.toolOf(s, q)
	if err != nil || tool.ValidateResult(json.RawMessage("null")) == nil {
		return nil, err
	}
	return service.Sample(tool.Output), nil
}

// checkResult holds the result that a person gives for an effect to its tool's schema.
func (r *Runner) checkResult(s engine.Status, d engine.Decision) error {
	i := slices.IndexFunc(s.Requests, func(q engine.Request) bool { return q.ID == d.Request })
	if d.Kind != engine.Done || i < 0 {
		return nil
	}
	tool, err := r.toolOf(s, s.Requests[i])
	if err != nil {
		return err
	}
	err = tool.ValidateResult(json.RawMessage(cmp.Or(d.Result, "null")))
	switch {
	case err == nil:
		return nil
	case d.Result == "":
		return engine.Refuse("%s has a result, which the run may read; give it with --result, as in %s", tool.Name, service.Sample(tool.Output))
	}
	return engine.Refuse("the result does not fit %s: %w; it is like %s", tool.Name, err, service.Sample(tool.Output))
}
