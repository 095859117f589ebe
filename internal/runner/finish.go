package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/flow/flows"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner/notify"
	"github.com/lapwing/lapwing/internal/text"
)

// Finish does all that is due when a run stops: it makes the flow's closing calls, writes the hand-off,
// adds to the library's record, and notifies. It is safe to call again, and from several processes at once.
// Only a journal that cannot be read is an error; any other trouble is a warning.
func (r *Runner) Finish(s engine.Status) (report.Report, error) {
	return r.finish(s, func(report.Report) {})
}

// finish is Finish, but passes the report to show before it notifies, which can be slow.
func (r *Runner) finish(s engine.Status, show func(report.Report)) (report.Report, error) {
	if err := r.closeFlow(s); err != nil {
		r.warn("Run %s could not be closed: %v. `lapwing resume %[1]s` tries again.", s.ID, err)
	}
	// A report whose results cannot be read still has the outcome, which a person must hear of.
	rep, unread := report.Read(r.Host, s)
	if err := r.writeHandoff(rep); err != nil {
		r.warn("The hand-off of run %s could not be written: %v", s.ID, err)
	} else {
		rep.Handoff = r.Folder.Handoff(s.ID)
	}
	if unread == nil {
		show(rep)
	}
	if err := r.noteInLibrary(s); err != nil {
		r.warn("The library's record was not written: %v", err)
	}
	if err := r.notify(rep); err != nil {
		r.warn("Could not notify: %v. `lapwing resume %s` tries again.", err, s.ID)
	}
	return rep, unread
}

func (r *Runner) closeFlow(s engine.Status) error {
	if r.isForWorker(s) {
		return nil
	}
	calls, err := flows.Of(s.Start.Flow).Closing(r.Host, s)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if err := r.close(s, func(engine.Status) []engine.ClosingCall { return []engine.ClosingCall{call} }); err != nil {
			return err
		}
	}
	return nil
}

// isForWorker reports whether a run's closing calls are left to its worker, which has the variables that they need.
func (r *Runner) isForWorker(s engine.Status) bool { return s.Start.Queue != "" && !r.isWorker }

// close makes closing calls for the stop that s tells of, unless the run has gone on since.
func (r *Runner) close(s engine.Status, due func(now engine.Status) []engine.ClosingCall) error {
	// A cancelled run has stopped too, so the context that drove it will not do.
	return r.Engine.Close(context.Background(), s.ID, func(now engine.Status) ([]engine.ClosingCall, error) {
		if now.Changed != s.Changed {
			return nil, nil
		}
		return due(now), nil
	})
}

func (r *Runner) writeHandoff(rep report.Report) error {
	page, err := rep.Markdown(r.Host)
	if err != nil {
		return err
	}
	return files.Write(r.Folder.Handoff(rep.ID), []byte(page), 0o600)
}

// notifyingVariable tells a Lapwing that a notification's command has started which stop that tells of.
const notifyingVariable = "LAPWING_NOTIFYING"

func stopName(s engine.Status) string { return fmt.Sprintf("%d:%s", s.Changed, s.ID) }

// UnderNotification reports whether a notification's command for the run id started this process.
// Such a command has little time, so the run must not be driven in it.
func (r *Runner) UnderNotification(id string) bool {
	_, run, _ := strings.Cut(text.Getenv(r.Host.Env, notifyingVariable), ":")
	return run == id
}

// notify sends each of the run's notifications, as a closing call.
func (r *Runner) notify(rep report.Report) error {
	settings := flows.Of(rep.Start.Flow).Settings(r.Host, rep.Start)
	if len(settings.Notices) == 0 || settings.DryRun || rep.State.Unfinished() || r.isForWorker(rep.Status) {
		return nil
	}
	if text.Getenv(r.Host.Env, notifyingVariable) == stopName(rep.Status) { // or a command that resumes in vain would run itself for ever
		return nil
	}
	event, err := r.eventOf(rep, cmp.Or(settings.Folder, rep.Start.Workspace))
	if err != nil {
		return err
	}
	return r.close(rep.Status, func(now engine.Status) []engine.ClosingCall {
		if r.notifiedByFirstRelease(now) {
			return nil
		}
		return notify.Calls(settings.Notices, event)
	})
}

func (r *Runner) eventOf(rep report.Report, dir string) (notify.Event, error) {
	key, err := r.keyOfStop(rep.Status)
	if err != nil {
		return notify.Event{}, err
	}
	// The arguments of effects may be private, and are too many for a message.
	rep.Effects, rep.EffectsOmitted = nil, 0
	rep.Requests = slices.Clone(rep.Requests)
	for i := range rep.Requests {
		rep.Requests[i].List, rep.Requests[i].Subject = nil, nil
		rep.Requests[i].Text = text.StrikeKeys(rep.Requests[i].Text)
	}
	// Chat services show the text, so no agent's words are in it.
	line := fmt.Sprintf("Lapwing run %s: %s (%s). Next: %s", rep.ID, rep.State, rep.Cause, rep.Next[0])
	link := r.linkTo(rep.Status)
	if link != "" {
		line += "\n" + link
	}
	body, err := json.Marshal(struct {
		report.JSON
		Text string `json:"text"`
		Link string `json:"link,omitempty"`
	}{rep.JSON(), line, link})
	env := append(machine.WithoutStore(r.Host.Env),
		notifyingVariable+"="+stopName(rep.Status),
		"PYTHONPYCACHEPREFIX="+r.Folder.Bytecode(),
		"LAPWING_RUN="+rep.ID,
		"LAPWING_STATE="+string(rep.State),
		"LAPWING_CAUSE="+string(rep.Cause),
		"LAPWING_LINK="+link,
		"LAPWING_HANDOFF="+r.Folder.Handoff(rep.ID))
	return notify.Event{JSON: body, Key: key, Dir: dir, Env: env, Elsewhere: !r.Engine.Here(rep.Start.Machine)}, err
}

// keyOfStop returns the idempotency key of a run's latest stop. Its time tells it from
// that of a pruned run with the same id.
func (r *Runner) keyOfStop(s engine.Status) (string, error) {
	stored, err := r.Journal.Record(s.ID, s.Changed)
	if err != nil {
		return "", err
	}
	stop, err := engine.Decode(stored)
	return fmt.Sprintf("%s-%d-%d", s.ID, stop.At, stop.Seq), err
}

// notifiedByFirstRelease reports whether Lapwing's first release notified of the run's latest stop.
// That release recorded it with a remark, as it had no closing calls.
func (r *Runner) notifiedByFirstRelease(s engine.Status) bool {
	for record, err := range r.Engine.Records(s.ID, s.Changed) {
		if err == nil && record.Kind == engine.KindRemark && record.Call == report.RemarkNotified {
			return true
		}
	}
	return false
}
