package verdict

import (
	"context"
	"slices"

	"github.com/lapwing/lapwing/internal/gate"
	"github.com/lapwing/lapwing/internal/machine/workspace"
	"github.com/lapwing/lapwing/internal/policy/protect"
	"github.com/lapwing/lapwing/internal/text"
)

// The old source is tried beside today's ignored build output, where a test of that output passes.
// To give it the old output would not do: an agent can write output by hand, and a test that notices
// only that shows nothing of the source. So the old source goes without any output only for a check
// which also passes that way on the new source. The two then differ in nothing that git ignores.

// tryClean makes the trials of the old source again without build output, if that may be why nothing is proven.
func (j *judge) tryClean(ctx context.Context) error {
	if len(j.source) == 0 || len(j.findProof()) > 0 {
		return nil
	}
	j.Rebuilt = nameSome(j.rebuiltCode())
	if len(j.oldSource.checks)+len(j.baseNow.checks) == 0 {
		return nil
	}
	folders, err := j.Workspace.OutputFolders(j.Candidate)
	if err != nil || len(folders)+len(j.withoutNewOutput()) == 0 {
		return err
	}
	whole, err := j.runClean(ctx, j.Candidate)
	if err != nil {
		return err
	}
	var builds []int // the checks that need no output but what the gate makes
	for i, v := range whole.Checks {
		if passesAs(j.Whole.Checks[i], v) {
			builds = append(builds, i)
		}
	}
	if len(builds) == len(j.Checks) {
		j.Rebuilt = ""
	} else if j.Rebuilt == "" {
		j.Rebuilt = nameSome(folders)
	}
	if err := j.retryClean(ctx, j.oldSource, builds, j.withOldSource); err != nil {
		return err
	}
	// The old source may have shown by now what the base was tried for.
	for _, i := range builds {
		if !j.needsBase(i) {
			delete(j.baseNow.checks, i)
		}
	}
	return j.retryClean(ctx, j.baseNow, builds, j.withoutWork)
}

// retryClean replaces what an earlier trial says of some checks by how they go on its tree without output.
func (j *judge) retryClean(ctx context.Context, earlier trial, checks []int, treeOf func(context.Context) (string, error)) error {
	checks = slices.DeleteFunc(slices.Clone(checks), func(i int) bool {
		_, tried := earlier.checks[i]
		return !tried
	})
	if len(checks) == 0 {
		return nil
	}
	tree, err := treeOf(ctx)
	if err != nil {
		return err
	}
	run, err := j.runClean(ctx, tree)
	if err != nil {
		return err
	}
	for _, i := range checks {
		if j.wasPrepared(i, run) {
			earlier.checks[i] = run.Checks[i]
		}
	}
	return nil
}

// wasPrepared reports whether all that may build for a check has passed. If not, its tests fail whatever they assert.
func (j *judge) wasPrepared(check int, run Run) bool {
	for i := range check {
		if j.mayPrepare(i, check) && !run.Checks[i].Green {
			return false
		}
	}
	return true
}

// runClean runs every check, since any may be the one that builds.
func (j *judge) runClean(ctx context.Context, tree string) (Run, error) {
	tree, err := j.Workspace.Derive(ctx, tree, j.withoutNewOutput())
	if err != nil {
		return Run{}, err
	}
	return j.Try(ctx, TrialClean, tree, j.Checks)
}

// withoutNewOutput removes the ignored code and output that the work has added, which may lie beside the source.
func (j *judge) withoutNewOutput() (edits []workspace.Edit) {
	for _, c := range j.ignored {
		if c.Kind == workspace.Added && (codeFile.MatchString(c.Path) || protect.IsOutput(c.Path)) {
			edits = append(edits, workspace.Edit{Path: c.Path, From: j.Reference})
		}
	}
	return edits
}

// passesAs reports whether all that passed in a check of the whole passes in another run of it.
func passesAs(whole, other gate.Verdict) bool {
	if slices.ContainsFunc(testsOf(whole), func(t test) bool { return t.in(whole).passed() && !t.in(other).passed() }) {
		return false
	}
	hasKnownFailures := whole.Tests != nil && whole.Tests.Known.Count > 0 // only the whole excuses them
	return other.Green || hasKnownFailures
}

// rebuiltCode lists the built code that git ignores, and that the work has changed.
func (j *judge) rebuiltCode() (built []string) {
	for _, c := range j.ignored {
		if codeFile.MatchString(c.Path) && protect.IsOutput(c.Path) {
			built = append(built, c.Path)
		}
	}
	return built
}

func nameSome(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return text.OneLine(text.Some(paths, len(paths), 2), 120)
}
