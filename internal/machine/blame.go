package machine

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/files"
	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/machine/workspace/gitdir"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/text"
	"github.com/lapwing/lapwing/internal/text/lazy"
)

var (
	// Error codes go by case and as whole words: ENOTFOUND is in ModuleNotFoundError.
	writeRefused = lazy.Regexp(`(?i:read-only file system|permission denied|operation not permitted)|\b(EROFS|EACCES)\b`)
	fileMissing  = lazy.Regexp(`(?i:no such file|not found|does not exist|cannot find|cannot open|can't open|connection refused)|\bENOENT\b`)
	unreachable  = lazy.Regexp(`(?i:network is unreachable|could not resolve host|no such host|failure in name resolution|name or service not known)|\b(ENOTFOUND|EAI_AGAIN|UnknownHostException)\b`)
	proxyTrouble = lazy.Regexp(`(?i)proxy ?error|proxyconnect|tunnel(ing)? (connection |socket )?(failed|could not)|Lapwing's sandbox refused`)
	notConnected = lazy.Regexp(`(?i:connection refused|connect to|permission denied)|\bECONNREFUSED\b`)
	notSet       = lazy.Regexp(`(?i)KeyError|not (set|defined)|unset|unbound|undefined|is (missing|required|empty)|missing (env|var|required)|must be set`)
	absolutePath = lazy.Regexp(`'(/[\w.@+~/ -]*\w)'|"(/[\w.@+~/ -]*\w)"|(?:^|[\s'"‘(=:])(/[\w.@+~/-]*\w)`)
	relativePath = lazy.Regexp(`(?:^|[\s'"‘(=:])([\w.@+~-]+(?:/[\w.@+~-]+)+)`)
	onlyAWarning = lazy.Regexp(`\wWarning: `) // as Python words one, and goes on
	loopbackPort = lazy.Regexp(`(?:localhost|127\.0\.0\.1|::1)(?:\D{1,16})(\d{2,5})\b`)
	namedPort    = lazy.Regexp(`(?:(?:\b|_)(?i:port)|Port|PGPORT)\b\W{1,6}(\d{2,5})\b`)
	bareNumber   = lazy.Regexp(`\b\d{4,5}\b`)

	socketTrouble = lazy.Regexp(`(?i)(can't|cannot|could not|couldn't|unable to|failed to) connect|connect(ion|ing)? .*(failed|refused)|error connecting|dial unix|connections on .*socket|connect E[A-Z]+`)
	signingFailed = lazy.Regexp(`gpg failed to sign|unable to sign the tag|failed to write commit object`)
	loginTrouble  = lazy.Regexp(`(?i)\b401\b|unauthori[sz]ed|authentication (failed|required)|(no|missing|needs an?|without an?|must (have|contain|include)( an?)?) (password|user ?name|credentials|login)`)
)

// Blame says how the sandbox broke a command that failed in the sandbox, with the
// setting that would fix it. It goes by evidence, and runs nothing unconfined:
// the output must show a refusal of something that the user could do outside.
func (h *Environment) Blame(ctx context.Context, r *Sandbox, script, output string) []string {
	if r.Box == nil {
		return nil
	}
	reasons := append(h.MissedSecrets(r, script, output), r.Exceeded())
	for _, host := range r.Refused() {
		if name, _, _ := strings.Cut(host, ":"); strings.Contains(script+output, name) || proxyTrouble().MatchString(output) {
			reasons = append(reasons, Refusal([]string{host}))
		}
	}
	if h.Reach.Network.Mode != spec.NetworkOpen && unreachable().MatchString(output) {
		reasons = append(reasons, "it could not reach the network, or ignores $HTTPS_PROXY; allow that with `network: open`")
	}
	if signingFailed().MatchString(output) && gitdir.Signs(h.Dir) {
		reasons = append(reasons, "git could not sign, since the sandbox hides your keys and the command dropped the GIT_CONFIG_* variables that turn signing off; "+
			"have it set `commit.gpgsign=false` and `tag.gpgsign=false`, or use --sandbox off")
	}
	b := h.barriers(ctx, r)
	for variable := range b.withheld {
		if misses(variable, script, output) {
			reasons = append(reasons, b.variable(variable))
		}
	}
	for variable, left := range b.cut {
		if missesLogin(variable, left, output) {
			reasons = append(reasons, b.variable(variable))
		}
	}
	for line := range strings.Lines(output) {
		if onlyAWarning().MatchString(line) {
			continue
		}
		connects := notConnected().MatchString(line) || socketTrouble().MatchString(line)
		for _, path := range slices.Concat(pathsIn(line), h.pathsOutside(line)) {
			reasons = append(reasons, h.blamePath(ctx, r, script, path, line))
			if connects || fileMissing().MatchString(line) && isSocket(path) {
				reasons = append(reasons, b.socketsAt(path)...)
			}
		}
		if match := loopbackPort().FindStringSubmatch(line); match != nil && connects {
			reasons = append(reasons, b.port(match[1]))
		}
	}
	for _, s := range localServices {
		if s.isMissedIn(output) {
			reasons = append(reasons, b.service(s)...)
		}
	}
	return distinct(reasons)
}

// BlameSkips says which of the things that the sandbox keeps from the sandbox are mentioned by
// tests that skipped themselves, each with the setting that would let it in. reasons is what
// the tests gave for skipping, and code is the text of their files. Only what exists outside
// is named: a port that has a server, a socket, or a variable that the user has set.
func (h *Environment) BlameSkips(r *Sandbox, reasons, code string) []string {
	if r.Box == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	b := h.barriers(ctx, r)
	mentioned := reasons + "\n" + code
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(mentioned, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		words[word] = true
	}

	var found []string
	for _, w := range r.withheld {
		found = append(found, w.reason(func(variable string) bool { return words[variable] }))
	}
	addresses := []string{mentioned}
	for _, entry := range h.Env {
		// A test that reads a variable goes where that points.
		if variable := name(entry); words[variable] && !strings.HasSuffix(strings.ToUpper(variable), "_PROXY") {
			found = append(found, b.variable(variable))
			addresses = append(addresses, entry)
		}
	}
	for _, source := range addresses {
		for _, pattern := range []*regexp.Regexp{loopbackPort(), namedPort()} {
			for _, match := range pattern.FindAllStringSubmatch(source, -1) {
				found = append(found, b.port(match[1]))
			}
		}
		for _, path := range pathsIn(source) {
			found = append(found, b.socketsAt(path)...)
		}
	}
	// In code, a bare number is seldom a port.
	for _, number := range bareNumber().FindAllString(reasons, -1) {
		found = append(found, b.port(number))
	}
	for _, s := range localServices {
		if s.name().MatchString(mentioned) || s.port != "" && words[s.port] {
			found = append(found, b.service(s)...)
		}
	}
	return distinct(found)
}

// distinct sorts reasons, and drops repeats and empty ones.
func distinct(reasons []string) []string {
	slices.Sort(reasons)
	return slices.Compact(slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" }))
}

// missesLogin reports whether output complains of a login that was cut out of a variable, which left a URL.
func missesLogin(variable, left, output string) bool {
	address, _ := url.Parse(left)
	for line := range strings.Lines(output) {
		// The host of a web address tells its refusals from those that a test provokes.
		named := strings.Contains(line, variable) || address != nil && address.Host != "" && strings.Contains(line, address.Host)
		if named && loginTrouble().MatchString(line) {
			return true
		}
	}
	return slices.ContainsFunc(localServices, func(s localService) bool {
		return s.badLogin != nil && s.name().MatchString(strings.Split(left, "://")[0]) && s.badLogin().MatchString(output)
	})
}

// misses reports whether a script reads a variable, or its output complains of the lack of it.
func misses(variable, script, output string) bool {
	reads := regexp.MustCompile(`\$\{?` + literal(variable) + `\b`)
	return reads.MatchString(script) || slices.ContainsFunc(linesNaming(variable, output), notSet().MatchString)
}

// linesNaming returns the lines of output that have a variable's name as a word.
func linesNaming(variable, output string) []string {
	return regexp.MustCompile(`(?m)^.*\b`+literal(variable)+`\b.*$`).FindAllString(output, -1)
}

// literal makes a pattern of a name. A variable's or a file's can hold any bytes, and a pattern only UTF-8.
func literal(name string) string {
	return regexp.QuoteMeta(strings.ToValidUTF8(name, string(unicode.ReplacementChar)))
}

// pathsIn finds the absolute paths in some text. Only one in quotes can have a space in it.
func pathsIn(text string) (paths []string) {
	for _, match := range absolutePath().FindAllStringSubmatch(text, -1) {
		paths = append(paths, filepath.Clean(cmp.Or(match[1:]...)))
	}
	return paths
}

// pathsOutside finds the paths in a line that leave the workspace, by way of ~, .. or a link.
func (h *Environment) pathsOutside(line string) (paths []string) {
	for _, match := range relativePath().FindAllStringSubmatch(line, -1) {
		path := files.From(h.Dir, match[1])
		if rest, ok := strings.CutPrefix(match[1], "~/"); ok {
			path = filepath.Join(h.Getenv("HOME"), rest)
		}
		if path = files.Real(path); !files.Within(files.Real(h.Dir), path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// scriptsIn returns the text of the workspace's small files that a script names, since one that fails may print nothing.
func (h *Environment) scriptsIn(script string) (all string) {
	const maxScript = 64 << 10
	for _, word := range text.ShellWords(script, h.Env) {
		content, _ := files.Read(files.In(h.Dir), word, maxScript) // most words name no file
		all += "\n" + string(content)
	}
	return all
}

// blamePath judges a path that a line of output names.
func (h *Environment) blamePath(ctx context.Context, r *Sandbox, script, path, line string) string {
	inside := func(folder string) bool { return files.Within(folder, path) }
	refused := writeRefused().MatchString(line)
	if !refused && !fileMissing().MatchString(line) || slices.ContainsFunc(slices.Concat([]string{h.Dir, r.Dir, h.Home}, h.Reach.Writable, h.Reach.Sockets), inside) {
		return ""
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.Mode()&fs.ModeSocket != 0:
		return ""
	case err == nil && (info.IsDir() || info.Mode().IsRegular()) && unix.Access(path, unix.R_OK) == nil && !r.opens(ctx, script, path):
		return fmt.Sprintf("%s is hidden from it; allow that with --readable %s", path, text.ShellWord(path))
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

// opens reports whether script, run in the sandbox, could open a file or a folder.
func (r *Sandbox) opens(ctx context.Context, script, path string) bool {
	// What shows through from /tmp depends on what the command line mentions.
	c := r.Command("sh", "-c", `read -r path; exec <"$path"`, script)
	c.Stdin = []byte(path + "\n")
	exit, err := sandbox.Run(ctx, c)
	return err != nil || exit.Code == 0
}
