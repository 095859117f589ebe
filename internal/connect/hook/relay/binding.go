package relay

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A Binding joins a session of a CLI to the run of its loop. It is a file in the folder of sessions.
type Binding struct {
	Run string `json:"run"`
	// User says that the user's hooks answer for the session, not the project's. Both may be installed.
	User bool `json:"user,omitempty"`
	// Told is set once the user has heard how the run stopped.
	Told bool `json:"told,omitempty"`
}

// BindingExtension ends the name of a binding's file.
const BindingExtension = ".json"

// FileName names a file that belongs to a session of a CLI, or to a folder that waits for one.
func FileName(cli, owner, extension string) string {
	return fmt.Sprintf("%s-%.12x%s", cli, sha256.Sum256([]byte(owner)), extension)
}

// SocketName names the socket, in the same folder, at which a top-level run listens to its session.
func SocketName(run string) string { return run + ".sock" }

// ReadBinding returns the binding at path. Its Run is empty if there is none.
func ReadBinding(path string) (b Binding, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	if err != nil {
		return b, err
	}
	err = json.Unmarshal(data, &b)
	return b, err
}

// IsActive reports whether the session's events are still for the run.
func (b Binding) IsActive() bool { return b.Run != "" && !b.Told }
