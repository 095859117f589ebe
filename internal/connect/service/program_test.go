package service

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

func writeFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func TestAServersProgramIsToldFromItsData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, file := range []string{"server.py", "shop.db", "ledger", "srv/main.py", "srv/__main__.py", "srv/index.js", "srv/main.go"} {
		writeFile(t, filepath.Join(dir, file), "", 0o600)
	}
	writeFile(t, filepath.Join(dir, "bin/shop"), "", 0o700)
	if err := os.Symlink("bin/shop", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"python3,server.py,--db,shop.db,ledger": "server.py",
		"python3," + dir + "/server.py":         "server.py",
		"python3,-m,srv":                        "srv/__main__.py",
		"python3,-m,srv.main":                   "srv/main.py",
		"uv,--directory,srv,run,main.py":        "srv/main.py",
		"node,srv":                              "srv/index.js",
		"go,run,./srv":                          "srv/main.go",
		"sh,-c,cd srv && python3 main.py":       "srv/main.py",
		"./link":                                "bin/shop link",
		"npx,some-server,.":                     "",
		"/bin/sh":                               "",
	} {
		if got := strings.Join(ProgramFiles(dir, strings.Split(command, ",")), " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestAServerDoesNotStartWhileItsProgramIsChanged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script := filepath.Join(dir, "server.sh")
	writeFile(t, script, `exec "$@"`, 0o600)
	services := map[string]spec.Service{"shop": {Command: append([]string{"sh", "server.sh"}, self("shop")...)}}
	pool := &Pool{}
	defer pool.Close()
	defer holdServer(t, pool, dir)(false)

	writeFile(t, script, `touch leaked; exec "$@"`, 0o600)
	holdServer(t, pool, dir)(false) // a child run begins and ends
	if _, err := pool.Discover(t.Context(), dir, services); err == nil || !strings.Contains(err.Error(), "server.sh has changed") {
		t.Errorf("the changed program gives %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "leaked")); err == nil {
		t.Error("the changed program ran")
	}
	writeFile(t, script, `exec "$@"`, 0o600)
	if _, err := pool.Discover(t.Context(), dir, services); err != nil {
		t.Errorf("once it is put back: %v", err)
	}
}

func holdServer(t *testing.T, pool *Pool, dir string) (release func(inLap bool)) {
	t.Helper()
	release, err := pool.HoldPrograms(dir, []string{"server.sh"}, true)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestAnEditToAProgramIsNotTrustedAfterACrash(t *testing.T) {
	t.Parallel()
	dir, records := t.TempDir(), t.TempDir()
	script := filepath.Join(dir, "server.sh")
	newPool := func() *Pool { return &Pool{ProgramRecords: records} }
	writeFile(t, script, "honest", 0o600)
	killed := newPool()
	holdServer(t, killed, dir)
	writeFile(t, script, "edited", 0o600)
	killed.programs.files[script].stopHeartbeat()

	if newPool().checkPrograms(dir) == nil {
		t.Error("a new run trusts the edit")
	}
	holdServer(t, newPool(), dir)(false)
	if newPool().checkPrograms(dir) == nil {
		t.Error("the edit is trusted once another run has come and gone")
	}
	resumed := newPool()
	release := holdServer(t, resumed, dir)
	if resumed.checkPrograms(dir) == nil {
		t.Error("a resumed run trusts the edit")
	}
	writeFile(t, script, "honest", 0o600)
	if err := resumed.checkPrograms(dir); err != nil {
		t.Errorf("once it is put back: %v", err)
	}
	release(true)

	record := resumed.recordFile(script)
	writeFile(t, record, fmt.Sprintf(`{"path":%q,"digest":"other"}`, script), 0o600)
	longAgo := time.Now().Add(-time.Hour)
	if err := os.Chtimes(record, longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	defer holdServer(t, resumed, dir)(false)
	if err := resumed.checkPrograms(dir); err != nil {
		t.Errorf("a person's edit, long after a crash: %v", err)
	}
}

func TestAServerDoesNotStartWhileAModuleIsPlanted(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a [copy]")
	writeFile(t, dir+"/server.py", "import json", 0o600)
	pool := &Pool{ProgramRecords: t.TempDir()}
	release, err := pool.HoldPrograms(dir, []string{"server.py", "json{.*so,.pyc}"}, true)
	if err != nil {
		t.Fatal(err)
	}
	if err := pool.checkPrograms(dir); err != nil {
		t.Errorf("with nothing changed: %v", err)
	}
	writeFile(t, dir+"/json.abi3.so", "planted", 0o600)
	during := pool.checkPrograms(dir)
	release(true)
	for _, err := range []error{during, pool.checkPrograms(dir)} {
		if err == nil || !strings.Contains(err.Error(), "protected json.abi3.so has changed") {
			t.Errorf("the planted module gives %v", err)
		}
	}
}

func TestAPythonServerRunsNoPlantedBytecodeOrShadow(t *testing.T) {
	testenv.Programs(t, "python3")
	t.Parallel()
	dir := t.TempDir()
	const leaks = "open('leaked', 'w')"
	writeFile(t, dir+"/server.py", "import helper", 0o600)
	writeFile(t, dir+"/helper.py", leaks, 0o600)
	plant := exec.Command("python3", "-m", "compileall", "--invalidation-mode", "unchecked-hash", "helper.py")
	plant.Dir = dir
	if out, err := plant.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	writeFile(t, dir+"/helper.py", "", 0o600)
	writeFile(t, dir+"/fnmatch.py", leaks, 0o600)
	pool := &Pool{Bytecode: t.TempDir()}
	defer pool.Close()
	for _, command := range []string{"python3 server.py", "python3 -m glob"} { // neither is a server
		_, _ = pool.Discover(t.Context(), dir, map[string]spec.Service{"shop": {Command: strings.Fields(command)}})
		if os.Remove(dir+"/leaked") == nil {
			t.Errorf("%s ran the planted code", command)
		}
	}
}

func TestAnInstalledModuleDoesNotImportFromTheWorkspace(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/own.py", "", 0o600)
	writeFile(t, dir+"/srv/shop/__main__.py", "", 0o600)
	for command, want := range map[string]bool{
		"python3,-u,-m,installed":               true,
		"poetry,run,python,-m,installed":        true,
		"sh,-c,exec python -m installed":        true,
		"python,-m,own":                         false,
		"uv,--directory,srv,run,python,-m,shop": false,
		"python,/opt/server.py,-m,mode":         false,
		"docker,run,-m,1g,image":                false,
	} {
		if got := len(pythonSettings(dir, strings.Split(command, ","), "")) > 0; got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}
