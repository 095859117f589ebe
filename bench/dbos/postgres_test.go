package dbos_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// startPostgres runs a new server until the benchmark ends, and returns how to
// connect. It listens only on a socket in its own folder, and syncs every commit.
func startPostgres(b *testing.B) string {
	bin := postgresPrograms(b)
	dir, err := os.MkdirTemp("", "postgres")
	must(b, err)
	b.Cleanup(func() { must(b, os.RemoveAll(dir)) })
	owner := notRoot(b)
	if owner != nil {
		must(b, os.Chown(dir, int(owner.Uid), int(owner.Gid)))
	}
	run := func(name string, args ...string) {
		c := exec.Command(filepath.Join(bin, name), args...)
		c.Dir, c.Env, c.SysProcAttr = dir, []string{"PGDATA=" + dir + "/data"}, &syscall.SysProcAttr{Credential: owner}
		if out, err := c.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", name, err, out)
		}
	}
	run("initdb", "--username", "bench", "--auth", "trust", "--encoding", "UTF8")
	run("pg_ctl", "start", "--wait", "--log", "log", "--options", "-c listen_addresses= -c fsync=on -c synchronous_commit=on -k "+dir)
	b.Cleanup(func() { run("pg_ctl", "stop", "--wait", "--mode", "fast") })
	return fmt.Sprintf("host=%s port=5432 user=bench dbname=postgres", dir)
}

// postgresPrograms returns their folder: the one on PATH, or else Debian's.
func postgresPrograms(b *testing.B) string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	folders, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(folders) == 0 {
		b.Fatal("no Postgres: install postgresql from Debian or conda-forge, with initdb on PATH")
	}
	return folders[len(folders)-1]
}

// notRoot returns a user for Postgres, which refuses to run as root, or nil for this one.
func notRoot(b *testing.B) *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	must(b, err)
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	must(b, errors.Join(uidErr, gidErr))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
