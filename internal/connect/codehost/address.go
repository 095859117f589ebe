package codehost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/text"
)

// An address is a repository's URL taken apart, without any login that it had.
type address struct {
	scheme string // http, https or ssh
	host   string // with the port, except for ssh, whose port says nothing of the web server's
	prefix string // the path above the owner, for a server that is not at the root
	owner  string
	name   string
}

var (
	scpLike     = regexp.MustCompile(`^(?:[^/]*@)?(\[[^/\]]+\]|[^/:@]+):(.*)$`)
	pathSegment = regexp.MustCompile(`^[\w.~-]*[\w~-][\w.~-]*$`) // not dots alone
	// hostAndPort is stricter than url.Parse, which lets through hosts that make no URL again.
	hostAndPort = regexp.MustCompile(`^([\pL\pM\pN_.~-]+|\[[0-9A-Fa-f:.]+\])(:\d*)?$`)

	// errAddress does not repeat the URL, in which a login may be hard to find.
	errAddress = errors.New("its URL is not like https://HOST/OWNER/NAME or git@HOST:OWNER/NAME")
)

// parseAddress reads a URL in any of git's forms.
func parseAddress(raw string) (address, error) {
	if parts := scpLike.FindStringSubmatch(raw); parts != nil && !strings.Contains(raw, "://") {
		raw = "ssh://" + parts[1] + "/" + parts[2]
	}
	u, err := url.Parse(raw)
	if err != nil || !hostAndPort.MatchString(u.Host) {
		return address{}, errAddress
	}
	a := address{scheme: u.Scheme, host: strings.ToLower(u.Host)}
	switch u.Scheme {
	case "http", "https":
	case "ssh", "git+ssh", "ssh+git", "git":
		a.scheme = "ssh"
		a.host = strings.TrimSuffix(a.host, ":"+u.Port())
	default:
		return address{}, errAddress
	}
	segments := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	owner := len(segments) - 2
	if owner < 0 || !validSegments(segments...) {
		return address{}, errAddress
	}
	a.prefix = strings.Join(segments[:owner], "/")
	a.owner, a.name = segments[owner], segments[owner+1]
	if a.host == "www.github.com" || a.host == "ssh.github.com" {
		a.host = "github.com"
	}
	return a, nil
}

func validSegments(segments ...string) bool {
	return !slices.ContainsFunc(segments, func(s string) bool { return !pathSegment.MatchString(s) })
}

// server returns the web address that a URL implies by itself.
func (a address) server() string {
	if a.scheme == "ssh" {
		return serverURL("https", a.host, a.prefix)
	}
	return serverURL(a.scheme, a.host, a.prefix)
}

// isOn reports whether the repository is on a server. An ssh URL gives only the host's name.
func (a address) isOn(server string) bool {
	u, err := url.Parse(server)
	if err != nil || server == "" {
		return false
	}
	if a.scheme == "ssh" {
		return u.Hostname() == strings.Trim(a.host, "[]")
	}
	return server == a.server() || server == serverURL("https", a.host, a.prefix)
}

// knownServer finds the repository's server among those that are public or that the environment names.
// The kind is empty for the server that runs a workflow, which may be of any.
func (a address) knownServer(env []string) (server, kind string) {
	for _, k := range kinds() {
		servers := k.servers(env)
		if i := slices.IndexFunc(servers, a.isOn); i >= 0 {
			return servers[i], k.name
		}
	}
	if workflow := serverIn(env, "GITHUB_SERVER_URL"); a.isOn(workflow) {
		return workflow, ""
	}
	return "", ""
}

// resolve finds the repository's server, and its kind.
func (a address) resolve(ctx context.Context, env []string) (Repo, error) {
	r := Repo{Owner: a.owner, Name: a.name}
	r.Server, r.Kind = a.knownServer(env)
	if r.Server == "" && a.scheme == "ssh" {
		a.host = sshHostName(ctx, a.host, env)
		r.Server, r.Kind = a.knownServer(env)
	}
	if r.Kind != "" {
		return r, nil
	}
	if r.Server == "" {
		r.Server = a.server()
	}
	var err error
	r.Kind, err = probe(ctx, r.Server)
	return r, err
}

// sshHostName resolves an alias in the user's ssh config, such as github-work. It connects to nothing.
func sshHostName(ctx context.Context, alias string, env []string) string {
	ssh := exec.CommandContext(ctx, "ssh", "-G", "--", alias)
	ssh.Env = sandbox.CleanEnv(env, nil)
	settings, _ := ssh.Output() // with no ssh there are no aliases
	for line := range strings.Lines(string(settings)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname "); ok && !strings.Contains(name, ":") {
			return strings.Replace(name, "ssh.github.com", "github.com", 1)
		}
	}
	return alias
}

const probeTimeout = 20 * time.Second

// probe asks a server what kind it is, with no token.
func probe(ctx context.Context, server string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	const advice = "name its web address in GH_HOST if it is GitHub Enterprise, or in GITEA_INSTANCE_URL if it is Gitea or Forgejo"
	for _, k := range kinds() {
		response, err := send(ctx, http.MethodGet, k.api(server)+k.probe, "", nil)
		if err != nil {
			return "", fmt.Errorf("cannot reach %s (%s); %s", server, text.OneLine(err.Error(), maxMessage), advice)
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // a body that is cut short is not recognised
		_ = response.Body.Close()
		if k.recognise(response.StatusCode, response.Header, body) {
			return k.name, nil
		}
	}
	return "", fmt.Errorf("%s is no code host that Lapwing knows; %s", server, advice)
}
