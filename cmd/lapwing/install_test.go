package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// releases holds a host's files by their paths.
type releases map[string][]byte

// add publishes a version as goreleaser names its files, and makes it the latest. Each program is a shell script.
func (r releases) add(t *testing.T, version string, programs map[string]string) {
	var checksums []byte
	for _, platform := range []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"} {
		folder := "lapwing_" + version + "_" + platform
		files := fstest.MapFS{folder + "/docs/reference/install.md": {}}
		for name, script := range programs {
			files[folder+"/"+name] = &fstest.MapFile{Data: []byte("#!/bin/sh\n" + strings.ReplaceAll(script, "BUILD", folder)), Mode: 0o755}
		}
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		packed := tar.NewWriter(zipped)
		must(t, packed.AddFS(files))
		must(t, packed.Close())
		must(t, zipped.Close())
		r["/download/v"+version+"/"+folder+".tar.gz"] = archive.Bytes()
		checksums = fmt.Appendf(checksums, "%x  %s.tar.gz\n", sha256.Sum256(archive.Bytes()), folder)
	}
	r["/download/v"+version+"/checksums.txt"] = checksums
	for name, content := range r {
		if path.Dir(name) == "/download/v"+version {
			r["/latest/download/"+path.Base(name)] = content
		}
	}
}

// serve returns the base URL of the releases, on loopback.
func (r releases) serve(t *testing.T) string {
	testenv.Programs(t, "curl", "tar")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		content, found := r[request.URL.Path]
		if !found {
			http.NotFound(w, request)
			return
		}
		_, _ = w.Write(content) // the client reports what it lacks
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// An installer is a user of install.sh, whose `uname` says what $SYSTEM and $MACHINE do.
type installer struct {
	*user
	script string
}

func newInstaller(t *testing.T, change func(releases)) installer {
	r := releases{}
	programs := map[string]string{"lapwing": "echo BUILD", "tsgo": "echo tsgo BUILD"}
	r.add(t, "1.0.0", programs)
	r.add(t, "1.1.0", programs)
	change(r)
	script, err := os.ReadFile("../../install.sh")
	must(t, err)
	u := newUser(t)
	u.write("-- uname --\n#!/bin/sh\n[ $1 = -s ] && echo $SYSTEM || echo $MACHINE\n")
	u.sh("chmod +x uname")
	u.env = append(u.env, "PATH="+u.dir+":"+u.sh("echo $PATH"), "SYSTEM=Linux", "MACHINE=x86_64", "LAPWING_BASE_URL="+r.serve(t))
	return installer{u, string(script)}
}

// install pipes the script to sh.
func (i installer) install(env ...string) (string, error) {
	sh := i.command(append(append([]string{"env"}, env...), "sh")...)
	sh.Stdin = strings.NewReader(i.script)
	out, err := sh.CombinedOutput()
	return string(out), err
}

// has checks that a folder holds the two programs of a build, and nothing else.
func (i installer) has(folder, build string) {
	i.Helper()
	want := "lapwing\ntsgo\n" + build + "\ntsgo " + build
	if got := i.sh("cd " + folder + "; ls -A; ./lapwing; ./tsgo"); got != want {
		i.Errorf("installed:\n%s\nwant:\n%s", got, want)
	}
}

func TestTheScriptInstallsARelease(t *testing.T) {
	t.Parallel()
	i := newInstaller(t, func(releases) {})
	for _, c := range []struct {
		folder, build string
		env           []string
	}{
		{"~/.local/bin", "lapwing_1.1.0_linux_amd64", nil},
		{"~/.local/bin", "lapwing_1.0.0_linux_arm64", []string{"LAPWING_VERSION=v1.0.0", "MACHINE=aarch64"}},
		{"'./-my bin'", "lapwing_1.0.0_darwin_arm64", []string{"LAPWING_VERSION=1.0.0", "SYSTEM=Darwin", "MACHINE=arm64", "LAPWING_INSTALL_DIR=-my bin"}},
	} {
		out, err := i.install(c.env...)
		if err != nil {
			t.Fatalf("%v: %v\n%s", c.env, err, out)
		}
		contains(t, out, "Installed "+c.build, "first on your PATH")
		i.has(c.folder, c.build)
	}
}

func TestAFailedInstallLeavesTheOldOneWhole(t *testing.T) {
	const archive, checksums = "/latest/download/lapwing_1.1.0_linux_amd64.tar.gz", "/latest/download/checksums.txt"
	asItIs := func(releases) {}
	for name, c := range map[string]struct {
		change    func(releases)
		env, want string
	}{
		"another archive":  {func(r releases) { r[archive] = r["/download/v1.0.0/lapwing_1.0.0_linux_amd64.tar.gz"] }, "", "does not match its checksum"},
		"a cut archive":    {func(r releases) { r[archive] = r[archive][:100] }, "", "does not match its checksum"},
		"no archive":       {func(r releases) { delete(r, archive) }, "", "could not download"},
		"no checksums":     {func(r releases) { delete(r, checksums) }, "", "could not download"},
		"no checksum":      {func(r releases) { r[checksums] = []byte("<html>") }, "", "lists no archive for linux_amd64"},
		"two checksums":    {func(r releases) { r[checksums] = bytes.Repeat(r[checksums], 2) }, "", "lists several"},
		"another version":  {func(r releases) { r["/download/v2.0.0/checksums.txt"] = r[checksums] }, "LAPWING_VERSION=v2.0.0", "which is not v2.0.0"},
		"no tsgo":          {func(r releases) { r.add(t, "1.2.0", map[string]string{"lapwing": "true"}) }, "", "could not unpack"},
		"a broken program": {func(r releases) { r.add(t, "1.2.0", map[string]string{"lapwing": "false", "tsgo": ""}) }, "", "does not run here"},
		"a bad version":    {asItIs, "LAPWING_VERSION=../x", "must be a release"},
		"a bad URL":        {asItIs, "LAPWING_BASE_URL=ftp://127.0.0.1:1", "must begin with https://"},
		"another system":   {asItIs, "SYSTEM=FreeBSD", "no archive for FreeBSD"},
		"another machine":  {asItIs, "MACHINE=riscv64", "no archive for riscv64"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := newInstaller(t, c.change)
			_, err := i.install("LAPWING_VERSION=v1.0.0")
			must(t, err)
			out, err := i.install(strings.Fields(c.env)...)
			if err == nil {
				t.Error("it succeeded")
			}
			contains(t, out, c.want)
			i.has("~/.local/bin", "lapwing_1.0.0_linux_amd64")
		})
	}
}

func TestAScriptThatIsCutShortDoesNothing(t *testing.T) {
	t.Parallel()
	i := newInstaller(t, func(releases) {})
	whole := strings.TrimSpace(i.script)
	for _, missing := range []int{1, len(` "$@"; }`), len(whole) / 4, len(whole) / 2} {
		i.script = whole[:len(whole)-missing]
		out, _ := i.install() // sh may or may not notice the cut
		if made := i.sh("ls -A ~"); made != "" {
			t.Fatalf("less its last %d bytes, it made %s\n%s", missing, made, out)
		}
	}
}
