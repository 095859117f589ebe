package runner

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/journal"
)

// handshakeFD is the pipe on which a detached process answers whoever started it.
const handshakeFD = 3

// A handshake is that answer. The starter waits for it, so that it can report a
// refusal, and does not return before `show` would say "running".
type handshake struct {
	Going bool
	// Message is the error that kept the run from going on, and Kinds are the texts of the errorKinds that it wraps.
	Message string
	Kinds   []string
}

// errorKinds are the errors by which front ends choose an exit code, a status or advice.
var errorKinds = []error{
	engine.ErrRefused, journal.ErrOwned, journal.ErrNotFound, journal.ErrVersion, journal.ErrUnreachable, journal.ErrFull, journal.ErrDamaged,
}

// openHandshake returns what a detached process answers with. Only its first answer is sent.
func openHandshake() func(going bool, err error) {
	syscall.CloseOnExec(handshakeFD) // or a tool server could keep the starter waiting
	var once sync.Once
	return func(going bool, err error) {
		once.Do(func() {
			pipe := os.NewFile(handshakeFD, "handshake")
			_ = json.NewEncoder(pipe).Encode(newHandshake(going, err)) // the run goes on even if nobody is left to tell
			_ = pipe.Close()
		})
	}
}

func newHandshake(going bool, err error) handshake {
	h := handshake{Going: going}
	if err == nil {
		return h
	}
	h.Message = err.Error()
	for _, kind := range errorKinds {
		if errors.Is(err, kind) {
			h.Kinds = append(h.Kinds, kind.Error())
		}
	}
	return h
}

func (h handshake) err() error {
	if h.Message == "" {
		return nil
	}
	return detachedError(h)
}

// A detachedError stands for the error of a detached process.
type detachedError handshake

func (e detachedError) Error() string        { return e.Message }
func (e detachedError) Is(target error) bool { return slices.Contains(e.Kinds, target.Error()) }
