package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func userWithARun(t *testing.T) (u *user, journal string) {
	t.Parallel()
	u = newUser(t)
	u.expect("exhausted/laps", "run", "--id", "r", "--prompt", "Count.", "--max-laps", "1",
		"--agent-cmd", "echo $LAPWING_LAP >lap; head -c 6000 /dev/urandom | base64", "--until", "grep -qx 12 lap")
	return u, filepath.Join(u.root, "state", "journal.db")
}

func execSQL(t *testing.T, path, sql string) {
	db, err := sqlite3.Open(path)
	must(t, err)
	must(t, db.Exec(sql))
	must(t, db.Close())
}

func TestAJournalOfAnotherVersionIsRefusedAndLeftUntouched(t *testing.T) {
	u, journal := userWithARun(t)
	execSQL(t, journal, "PRAGMA user_version = 99")
	before, err := os.ReadFile(journal)
	must(t, err)
	for _, args := range [][]string{{"list"}, {"show", "r"}, {"resume", "r", "--max-laps", "9"}} {
		e := u.lapwing(args...)
		contains(t, e.stderr, "99")
		if e.exit != 2 {
			t.Errorf("%s: exit %d", args[0], e.exit)
		}
	}
	if after, _ := os.ReadFile(journal); !bytes.Equal(before, after) {
		t.Error("the journal changed")
	}
}

func TestADamagedRunIsNamedAndNotResumed(t *testing.T) {
	u, journal := userWithARun(t)
	execSQL(t, journal, `UPDATE records SET body = replace(body, '"laps":1', '"laps":0')`)
	for _, args := range [][]string{{"replay", "r"}, {"resume", "r", "--max-laps", "9"}} {
		e := u.lapwing(args...)
		contains(t, e.stderr, "damaged", "lapwing doctor")
		if e.exit != 1 {
			t.Errorf("%s: exit %d", args[0], e.exit)
		}
	}
	if lap := u.read("lap"); lap != "1\n" {
		t.Errorf("the agent ran lap %s", lap)
	}
}

func TestDoctorFindsADamagedTranscript(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect("succeeded/verified", "run", "--id", "r", "--prompt", "Work.", "--until", "test -e done", "--agent-cmd", "echo Hello; touch done")
	execSQL(t, u.root+"/state/journal.db", `UPDATE records SET body = replace(body, 'Hello', 'Jello') WHERE kind = 'item'`)
	contains(t, u.sh("! lapwing doctor --agent-cmd true"), "FAIL  journal", "the transcript of run r, lap 1")
}

func TestAFullDiskLosesNothingThatWasCommitted(t *testing.T) {
	u, _ := userWithARun(t)
	// A limit on the size of files fails writes as a full disk does.
	out, err := u.command("sh", "-c", "trap '' XFSZ; ulimit -f 400; lapwing resume r --max-laps 12").CombinedOutput()
	contains(t, string(out), "disk full", "lapwing resume")
	if err == nil {
		t.Fatal("the run went on")
	}
	if e := u.expect("succeeded/verified", "resume", "r", "--max-laps", "13"); e.Used.Laps != 12 {
		t.Errorf("used %d laps", e.Used.Laps)
	}
	contains(t, u.sh("lapwing replay r"), "as recorded")
}
