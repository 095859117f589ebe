package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/journal"
	"github.com/lapwing/lapwing/internal/machine"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/runner"
	"github.com/lapwing/lapwing/internal/text"
)

// minFree is the room, in MiB, below which the journal and snapshots are at risk.
const minFree = 100

const makeWritable = "Make the state folder writable, or set LAPWING_HOME to one that is."

// failedToOpen tells a fault of the journal from one of the folder that holds it.
func failedToOpen(err error) (check string, f Finding) {
	_, ofFolder := errors.AsType[*fs.PathError](err)
	switch {
	case runner.SharedStore() != "" && !ofFolder:
		return "journal", Fail.says("%v\nCheck the URL and the server, or unset %s to use this machine's own journal.", err, machine.StoreVariable)
	case errors.Is(err, journal.ErrVersion):
		return "journal", Fail.says("%v\nUse the release that wrote it, or set LAPWING_HOME to another folder.", err)
	case errors.Is(err, journal.ErrDamaged):
		return "journal", Fail.says("%v\nRestore it from a backup, or set LAPWING_HOME to a new folder.", err)
	}
	return "state", Fail.says("%v\n%s", err, makeWritable)
}

func examineDisk(r *runner.Runner) Finding {
	if err := unix.Access(r.Folder.String(), unix.W_OK); err != nil {
		return Fail.says("%s: %v\n%s", r.Folder, err, makeWritable)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(r.Folder.String(), &disk); err != nil {
		return Fail.says("%s: %v", r.Folder, err)
	}
	free := disk.Bavail * uint64(disk.Bsize) >> 20
	if free < minFree {
		return Fail.says("%s has only %d MiB free; make room for the journal and snapshots", r.Folder, free)
	}
	return OK.says("%s, %.1f GiB free", r.Folder, float64(free)/1024)
}

func examineJournal(r *runner.Runner) Finding {
	const remedy = "Restore the journal from a backup, or begin a new one elsewhere."
	runs, err := r.Journal.List("")
	if err != nil {
		return Fail.says("%v\n%s", err, remedy)
	}
	var damaged []string
	for _, run := range runs {
		if err := r.Engine.Verify(run.Run); err != nil {
			damaged = append(damaged, err.Error())
		} else if err := report.VerifyTranscripts(r.Engine, run.Run); err != nil {
			damaged = append(damaged, err.Error())
		}
	}
	if len(damaged) > 0 {
		return Fail.says("%d of %s cannot be read; the rest are sound:\n  %s\n%s", len(damaged), text.Count(len(runs), "run"), strings.Join(damaged, "\n  "), remedy)
	}
	if err := r.Journal.Check(); err != nil {
		return Fail.says("%v\n%s", err, remedy)
	}
	seen := text.Count(len(runs), "run") + ", every chain sound"
	if r.Engine.Machine != "" {
		seen += "; on the shared store, where this is the machine " + r.Engine.Machine
	}
	return Finding{OK, seen}
}

func examineKey(r *runner.Runner) Finding {
	key, err := runner.ReadKey(r.Folder.Key())
	if errors.Is(err, fs.ErrNotExist) {
		return OK.says("will be made by the first run")
	} else if err != nil {
		return Fail.says("%v\nRestore it, or move it away to have a new one made. Runs that have begun take decisions only from the old one.", err)
	}
	return Finding{OK, ssh.FingerprintSHA256(key.PublicKey())}
}
