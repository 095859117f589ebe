package lapwing

import (
	"errors"
	"time"
)

var (
	// ErrExists is Run's error when there is a run with that id. Resume it.
	ErrExists = errors.New("a run with that id exists")
	// ErrNotFound is Resume's error when there is no run with that id.
	ErrNotFound = errors.New("no run has that id")
	// ErrUnfinished is Run's error when a run of the same plan and input has had effects and
	// has not succeeded. The result has that run's ID: resume it, or set Options.Again.
	ErrUnfinished = errors.New("an unfinished run has the same plan and input")
)

// Options say which run is meant, and how to drive it.
type Options struct {
	// ID names the run. The default for a new run is a random one.
	ID string
	// Home is the state folder. The default is that of the lapwing command:
	// $LAPWING_HOME, or else the user's state directory.
	Home string
	// Workspace is the folder in which a new run finds lapwing.yaml, and where its
	// agents work. The default is the current one.
	Workspace string
	// Patience is the longest Sleep that is waited out. Past it, the run is left
	// Sleeping, to be resumed when it is due. The default is five minutes.
	Patience time.Duration
	// Repair lets Resume go on with a failed run. A graph begins the step that
	// failed again, with the present code, and makes its failed calls again.
	Repair bool
	// Again lets Run start a plan anew in spite of [ErrUnfinished], and use the ID of a run that has been pruned.
	Again bool
	// AcceptVariables lets Resume go on though these variables of lapwing.yaml have
	// changed since the run began, as a rotated key has.
	AcceptVariables []string
}
