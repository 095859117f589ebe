package loop

import (
	"context"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow"
	"github.com/lapwing/lapwing/internal/text"
)

// A Carry is what a task whose work conflicts with others' takes to its next loop.
type Carry struct {
	// Commit has the work, for a task in a queue.
	Commit string `json:"commit,omitempty"`
	// Shelf has it for one that takes turns with others.
	Shelf  span   `json:"shelf,omitzero"`
	Reason string `json:"reason"` // for the agent
	Told   Told   `json:"told,omitzero"`
}

// Told is what people have said to a task's earlier loops, which they should not have to say again.
type Told struct {
	Answers []AnsweredQuestion `json:"answers,omitempty"`
	Steers  []engine.Steer     `json:"steers,omitempty"`
}

// carry is zero but in a task's second loop and later ones.
func (in Input) carry() Carry {
	if in.Assignment == nil || in.Assignment.Carry == nil {
		return Carry{}
	}
	return *in.Assignment.Carry
}

// toldTo reads what people have said to a loop and the runs beneath it, after what it carried itself.
func toldTo(runs *engine.Engine, id string) (Told, error) {
	status, err := runs.Status(id)
	if err != nil {
		return Told{}, err
	}
	in, err := InputOf(status.Start)
	if err != nil {
		return Told{}, err
	}
	told := in.carry().Told
	asked := map[[2]string]string{}
	err = runs.Walk(id, func(run string, r engine.Record) {
		switch r.Kind {
		case engine.KindSteer:
			told.Steers = append(told.Steers, engine.Steer{Run: r.Steer.Run, Text: r.Steer.Text, Nonce: r.Steer.Nonce})
		case engine.KindRequest:
			asked[[2]string{run, r.Request.ID}] = r.Request.Text
		case engine.KindDecision:
			answer := r.Decision.Text
			if r.Decision.Kind != engine.Answer {
				answer = strings.TrimSpace(string(r.Decision.Kind) + " " + answer)
			}
			told.Answers = append(told.Answers, AnsweredQuestion{asked[[2]string{run, r.Decision.Request}], answer})
		}
	})
	return told, err
}

// CarriedSteers returns those that a run's first record has from the earlier loops of its task.
func CarriedSteers(start engine.Record) []engine.Steer {
	if start.Start.Flow != Name {
		return nil
	}
	// One that an earlier release carried has only its text, and cannot be told from another.
	return slices.DeleteFunc(flow.Payload[Input](start).carry().Told.Steers, func(s engine.Steer) bool { return s.Nonce == "" })
}

// carriedSteering is the steering that was addressed to the task's earlier loops.
func (l *loop) carriedSteering() string { return flow.Steering(l.spec.carry().Told.Steers) }

// carryOver puts a task's earlier work in the workspace. The baseline is behind it by now, so it is judged with what the agent adds.
func (l *loop) carryOver() error {
	carry := l.spec.carry()
	if carry.Commit == "" && carry.Shelf.To == "" {
		return nil
	}
	return l.restore(StepCarry, RestoreArgs{Carry: carry.Commit, Shelf: carry.Shelf})
}

// aimAtCarry has a restore make a commit's change again on top of HEAD, with markers where that conflicts.
func (x *executor) aimAtCarry(ctx context.Context, args *RestoreArgs) error {
	_, head, err := x.Workspace.Head(args.From)
	if err != nil {
		return err
	}
	merged, err := x.repo(nil).Merge(ctx, head, args.Carry)
	if err != nil {
		return err
	}
	args.To, err = x.repo(nil).Tree(ctx, args.From, merged.Commit)
	return err
}

// carried tells the agent why it has the task again.
func (l *loop) carried() string {
	carry := l.spec.carry()
	if carry.Reason == "" {
		return ""
	}
	situation := "You began this task once, and other tasks have been done since. The workspace has their work, with yours on top. Make both work together."
	if carry.Commit != "" {
		situation = "You did this task once, and other tasks have landed since. The workspace has their work, " +
			"with yours on top; `git diff` shows yours. Where the two overlap, git's conflict markers are in the files. " +
			"Make both work together, and remove every marker."
	}
	return text.Sections("## Your earlier work conflicts with other tasks", situation, text.Fence(carry.Reason))
}
