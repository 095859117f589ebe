package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/flow/config"
	"github.com/lapwing/lapwing/internal/flow/loop"
	"github.com/lapwing/lapwing/internal/gate/detect"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/machine/repo"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/tone"
)

// Verify judges a change in dir that Lapwing did not drive: the working tree
// against HEAD, or a range of revisions. It makes no run.
func (r *Runner) Verify(ctx context.Context, dir, revisions string, flags []spec.Flag) (report.Verification, error) {
	began := time.Now()
	if err := r.CheckOutside(dir); err != nil {
		return report.Verification{}, err
	}
	if err := config.Recover(r.Host.Home, dir); err != nil { // lapwing.yaml is read from the disk if git ignores it
		return report.Verification{}, refuse(err)
	}
	checkout := repo.Repo{Git: machine.UserGit(dir, r.Host.Env)}
	base, head, err := checkout.Range(ctx, revisions)
	if err != nil {
		return report.Verification{}, refuse(err)
	}
	source, err := configAt(ctx, checkout, dir, base)
	if err != nil {
		return report.Verification{}, refuse(err)
	}
	s, err := config.ForVerify(dir, source, flags)
	if errors.Is(err, spec.ErrNoGate) {
		err = cmp.Or(checkOffer(ctx, checkout, dir, base), err)
	}
	if err != nil {
		return report.Verification{}, refuse(err)
	}
	v, err := loop.Verify(ctx, r.Host, s, base, head, func(step string) {
		if step != loop.StepBase {
			r.say(tone.Quiet, "Running the gate on the change")
			return
		}
		r.say(tone.Strong, "Verifying in "+dir)
		report.PrintSandbox(r.Host, "verify", dir, &s.Reach, r.say)
		r.say(tone.Quiet, fmt.Sprintf("Running the gate on the base, %.12s", base))
	})
	return report.Verification{Verification: v, Workspace: dir, Took: time.Since(began)}, err
}

// checkOffer fails if the checkout's own test command may not be the base's. Its error
// is no [spec.ErrNoGate], to which a front end would answer by offering that command.
func checkOffer(ctx context.Context, checkout repo.Repo, dir, base string) error {
	tracked, err := checkout.Git(ctx, nil, nil, "diff", "--name-only", "--no-relative", "--no-renames", "-z", base, "--")
	if err != nil {
		return err
	}
	untracked, err := checkout.Git(ctx, nil, nil, "ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", ":/")
	if err != nil {
		return err
	}
	deciding := detect.Deciding(dir, strings.Split(tracked+"\x00"+untracked, "\x00"))
	if len(deciding) == 0 {
		return nil
	}
	return fmt.Errorf(`no gate: pass --until "COMMAND"; none is offered, since a change to %s could choose its own`, text.Some(deciding, len(deciding), 3))
}

// configAt returns lapwing.yaml as the base has it, since a change must not choose how it is judged.
// One that git ignores is no part of any change.
func configAt(ctx context.Context, checkout repo.Repo, dir, base string) (string, error) {
	if committed, err := checkout.Git(ctx, nil, nil, "cat-file", "blob", base+":./"+spec.ConfigFile); err == nil {
		return text.Decode([]byte(committed), spec.ConfigFile)
	}
	if _, notIgnored := checkout.Git(ctx, nil, nil, "check-ignore", "--quiet", spec.ConfigFile); notIgnored != nil {
		return "", nil
	}
	source, err := text.ReadFile(filepath.Join(dir, spec.ConfigFile), spec.ConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return source, err
}
