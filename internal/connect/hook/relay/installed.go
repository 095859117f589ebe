package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// An installed pre-tool hook first tries a process that has the rules loaded: the run of its session's
// loop, or else the session's hook server. If none answers, the whole program starts, and judges for itself.
var (
	// ServerSocket is that of the session's hook server, if this hook would ask one.
	ServerSocket string
	// Input is the program's standard input, with what was read of it put back.
	Input io.Reader = os.Stdin
)

// maxRelayed is the size of the largest event that is relayed.
const maxRelayed = 1 << 20

func init() {
	// The arguments are: hook answer CLI [--user] --within LIMIT
	args := os.Args
	if len(args) < 6 || !slices.Equal(args[1:3], []string{"hook", "answer"}) || args[len(args)-2] != "--within" {
		return
	}
	limit, err := time.ParseDuration(args[len(args)-1])
	if err != nil {
		return
	}
	denyAfter(limit + time.Second) // whatever is stuck, here or later, the CLI must not give up first

	data, _ := io.ReadAll(io.LimitReader(os.Stdin, maxRelayed))
	Input = io.MultiReader(bytes.NewReader(data), os.Stdin)
	var event struct {
		Session string `json:"session_id"`
		Tool    string `json:"tool_name"`
	}
	state := stateFolder()
	if json.Unmarshal(data, &event) != nil || state[0] != '/' {
		return
	}
	sessions := state + "/sessions/"
	ServerSocket = fmt.Sprintf("%s%.12x.sock", sessions, sha256.Sum256(fmt.Append(nil, args[3:], event.Session)))
	b, err := ReadBinding(sessions + FileName(args[3], event.Session, BindingExtension))
	if err != nil || event.Tool == "" {
		return
	}
	socket := ServerSocket
	if b.IsActive() {
		if b.User != slices.Contains(args, "--user") { // the other hooks answer for the session
			_, _ = os.Stdout.WriteString("{}\n")
			exitAnswered()
		}
		socket = sessions + SocketName(b.Run)
	}
	here, err := os.Open(".")
	if err != nil {
		return
	}
	if relay(socket, bytes.NewReader(data)) == nil {
		exitAnswered()
	}
	if err := here.Chdir(); err != nil {
		deny(err)
	}
	_ = here.Close()
}

// stateFolder follows state.Default, which is initialised late.
func stateFolder() string {
	if dir := os.Getenv("LAPWING_HOME"); dir != "" {
		return dir
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return dir + "/lapwing"
	}
	if dir := os.Getenv("HOME"); dir != "" {
		return dir + "/.local/state/lapwing"
	}
	return "."
}
