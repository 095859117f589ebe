package harness

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

var (
	// Error codes go by case and as whole words: ENOTFOUND is in ModuleNotFoundError.
	writeRefused = regexp.MustCompile(`(?i:read-only file system|permission denied|operation not permitted)|\b(EROFS|EACCES)\b`)
	fileMissing  = regexp.MustCompile(`(?i:no such file|not found|cannot open|can't open|connection refused)|\bENOENT\b`)
	unreachable  = regexp.MustCompile(`(?i:network is unreachable|could not resolve host|no such host|failure in name resolution|name or service not known)|\b(ENOTFOUND|EAI_AGAIN|UnknownHostException)\b`)
	proxyTrouble = regexp.MustCompile(`(?i)proxy ?error|proxyconnect|tunnel(ing)? (connection |socket )?(failed|could not)|Lapwing's sandbox refused`)
	notConnected = regexp.MustCompile(`(?i:connection refused|connect to|permission denied)|\bECONNREFUSED\b`)
	notSet       = regexp.MustCompile(`(?i)KeyError|not (set|defined)|unset|unbound|undefined|is (missing|required|empty)|missing (env|var|required)|must be set`)
	absolutePath = regexp.MustCompile(`(?:^|[\s'"‘(=:])(/[\w.@+~/-]*\w)`)
	loopbackPort = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)(?:\D{1,16})(\d{2,5})\b`)
)

// Blame says how the sandbox broke a command that failed in the room, with the
// setting that would mend it. It goes by evidence, and runs nothing unconfined:
// the output must show a refusal of something that the user could do outside.
func (h *Harness) Blame(ctx context.Context, r *Room, script, output string) []string {
	if r.Box == nil {
		return nil
	}
	var reasons []string
	for _, host := range r.Refused() {
		if name, _, _ := strings.Cut(host, ":"); strings.Contains(script+output, name) || proxyTrouble.MatchString(output) {
			reasons = append(reasons, Refusal([]string{host}))
		}
	}
	if h.Reach.Network.Mode != sandbox.NetworkOpen && unreachable.MatchString(output) {
		reasons = append(reasons, "it could not reach the network, or ignores $HTTPS_PROXY; allow that with `network: open`")
	}
	for _, entry := range h.Env {
		variable := name(entry)
		kept := slices.ContainsFunc(r.Env, func(other string) bool { return name(other) == variable })
		if !kept && misses(variable, script, output) {
			reasons = append(reasons, fmt.Sprintf("$%[1]s was withheld as a credential; pass it on with `env: [%[1]s]`", variable))
		}
	}
	for line := range strings.Lines(output) {
		for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
			reasons = append(reasons, h.blamePath(ctx, r, script, filepath.Clean(match[1]), line))
		}
		if match := loopbackPort.FindStringSubmatch(line); match != nil && notConnected.MatchString(line) && h.closes(match[1]) {
			reasons = append(reasons, fmt.Sprintf("it could not reach your server on port %s; allow that with `%s`", match[1], sandbox.AllowLine("localhost:"+match[1])))
		}
	}
	slices.Sort(reasons)
	return slices.Compact(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }))
}

// misses reports whether a script reads a variable, or its output complains of the lack of it.
func misses(variable, script, output string) bool {
	quoted := regexp.QuoteMeta(variable)
	lines := regexp.MustCompile(`(?m)^.*\b`+quoted+`\b.*$`).FindAllString(output, -1)
	return regexp.MustCompile(`\$\{?`+quoted+`\b`).MatchString(script) || slices.ContainsFunc(lines, notSet.MatchString)
}

// blamePath judges a path that a line of output names.
func (h *Harness) blamePath(ctx context.Context, r *Room, script, path, line string) string {
	inside := func(folder string) bool { return files.Within(folder, path) }
	refused := writeRefused.MatchString(line)
	if !refused && !fileMissing.MatchString(line) || slices.ContainsFunc(slices.Concat([]string{h.Dir, h.Home}, h.Reach.Writable, h.Reach.Sockets), inside) {
		return ""
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.Mode()&fs.ModeSocket != 0:
		return fmt.Sprintf("it could not reach the socket %[1]s; allow that with `sockets: [%[1]s]`", path)
	case err == nil && (info.IsDir() || info.Mode().IsRegular()) && unix.Access(path, unix.R_OK) == nil && !r.opens(ctx, script, path):
		return fmt.Sprintf("%s is hidden from it; allow that with --writable %s", path, text.ShellWord(path))
	case !refused, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0: // the program that complains
		return ""
	}
	for ; err != nil; _, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	if unix.Access(path, unix.W_OK) != nil || path == "/" {
		return ""
	}
	return fmt.Sprintf("it could not write to %s; allow that with --writable %s", path, text.ShellWord(path))
}

// opens reports whether script, run in the room, could open a file or a folder.
func (r *Room) opens(ctx context.Context, script, path string) bool {
	// What shows through from /tmp depends on what the command line mentions.
	c := r.Command("sh", "-c", `read -r path; exec <"$path"`, script)
	c.Stdin = []byte(path + "\n")
	exit, err := sandbox.Run(ctx, c)
	return err != nil || exit.Code == 0
}

// closes reports whether the sandbox stands between its commands and a server
// that is listening on a port of this machine.
func (h *Harness) closes(port string) bool {
	listed := slices.ContainsFunc(h.Reach.Network.Hosts, func(host string) bool { return strings.HasSuffix(host, ":"+port) })
	number, err := strconv.Atoi(port)
	return err == nil && !listed && h.Reach.Network.Mode != sandbox.NetworkOpen && slices.Contains(sandbox.ListeningPorts(), number)
}
