package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/spec"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// onEachLandlock runs a test on this kernel, and as on those of Ubuntu 22.04 and 24.04.
func onEachLandlock(t *testing.T, test func(w *fixture)) {
	for name, abi := range map[string]int{"landlock": 0, "landlock1": 1, "landlock4": 4} {
		t.Run(name, func(t *testing.T) {
			w := newFixture(t, "landlock")
			err := supervisor.BrokerSupport().Sockets
			testenv.Need(t, err == nil, fmt.Sprint("a system call filter: ", err))
			w.backend.mechanism = landlock{maxABI: abi}
			test(w)
		})
	}
}

// asInDocker runs a test on this kernel and on Ubuntu 22.04's, without pidfd_getfd.
func asInDocker(t *testing.T, test func(w *fixture)) {
	for name, abi := range map[string]int{"docker": 0, "docker1": 1} {
		t.Run(name, func(t *testing.T) {
			w := newFixture(t, "landlock")
			err := supervisor.BrokerSupport().Sockets
			testenv.Need(t, err == nil, fmt.Sprint("a system call filter: ", err))
			w.backend.mechanism = landlock{maxABI: abi, lacks: supervisor.Support{Borrowing: errors.New("forbidden")}}
			w.policy.Network.Mode = spec.NetworkNone
			test(w)
		})
	}
}

func TestBoxClosesTheNetworkWithoutBorrowingSockets(t *testing.T) {
	asInDocker(t, func(w *fixture) {
		must(w, w.backend.Check(w.policy))
		listed := w.serve("tcp", "127.0.0.1:0")
		_, port, _ := strings.Cut(listed, ":")
		other := w.serve("tcp", "127.0.0.2:"+port)
		w.policy.Network = spec.Network{Mode: spec.NetworkListed, Hosts: []string{listed}}
		w.refusesEach(`"$SELF" client direct http://`+other, `"$SELF" client unix "`+w.serve("unix", w.home+"/project/dev.sock")+`"`)
		w.allows(`"$SELF" client direct http://`+listed+`; "$SELF" client proxy http://`+listed+`; "$SELF" client own "tcp 127.0.0.1:0"
			"$SELF" client own "unix own.sock"; "$SELF" probe pass-file; "$SELF" probe listen; "$SELF" probe closed-sockets
			"$SELF" probe swap-peer `+other+`; "$SELF" probe detours `+other, "hellohellohellohellopassed[lo]")
		for _, got := range slices.Concat(w.datagramsAt("udp", "127.0.0.2:0"), w.datagramsAt("unixgram", w.home+"/log.sock")) {
			w.Errorf("%s got out", got)
		}
	})
}

func TestCheckRefusesOnlyWhatIsAtStake(t *testing.T) {
	w := newFixture(t, "landlock")
	says := func(want string) {
		t.Helper()
		if got := fmt.Sprint(w.backend.Check(w.policy)); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	w.backend.mechanism = landlock{lacks: supervisor.Support{Files: errors.New("forbidden")}}
	w.policy.Redacted = map[string]string{w.write("beside/.env", "KEY=s3cret"): ""}
	says("<nil>")
	w.outside("git init -q project")
	w.policy.Redacted[w.write("project/.env", "KEY=s3cret")] = ""
	says("with `writable: [.env, .git/hooks, .git/config]`")
	w.policy.Writable = []string{".env", ".git/hooks", ".git/config"}
	says("<nil>")

	w.policy.Writable = nil
	w.backend.mechanism = landlock{lacks: supervisor.Support{Sockets: errors.New("forbidden")}}
	says("<nil>")
	w.policy.Network.Mode = spec.NetworkListed
	says("with `network: open`")
}

func onEachKernel(t *testing.T, test func(w *fixture)) {
	t.Run("bubblewrap", func(t *testing.T) { test(newFixture(t, "bubblewrap")) })
	onEachLandlock(t, test)
}

// substituting is a back end that shows a substitute for a file.
type substituting struct {
	mechanism
	path, substitute string
}

func (s substituting) confine(l *launch) error {
	l.layout[s.path] = hidden
	l.substitutes[s.path] = s.substitute
	return s.mechanism.confine(l)
}

// guardAll gives the project a repository and a hidden .env, so that every kind of call is trapped.
func (w *fixture) guardAll() {
	w.outside("git init -q project")
	w.write("project/.git/hooks/pre-commit", "hook")
	w.backend.mechanism = substituting{w.backend.mechanism, w.write("project/.env", "KEY=s3cret"), w.write("state/blanked", "KEY=")}
	w.policy.Network.Mode = spec.NetworkNone
}

// refusesEach is refuses in one sandbox, for scripts of one line.
func (w *fixture) refusesEach(scripts ...string) {
	w.Helper()
	var all string
	for i, script := range scripts {
		all += fmt.Sprintf("(%s) >/dev/null 2>&1; case $? in 0|127) echo %d;; esac\n", script, i)
	}
	_, out := w.run(all)
	for line := range strings.Lines(out) {
		w.Errorf("%s\nwas not refused", scripts[pidIn(w.T, line)])
	}
}

func TestBoxTellsHostsOnOnePortApart(t *testing.T) {
	onEachKernel(t, func(w *fixture) {
		listed := w.serve("tcp", "127.0.0.1:0")
		_, port, _ := strings.Cut(listed, ":")
		other := w.serve("tcp", "127.0.0.2:"+port)
		w.policy.Network = spec.Network{Mode: spec.NetworkListed, Hosts: []string{listed}}
		w.allows(`"$SELF" client direct http://`+listed+`; "$SELF" client own "tcp 127.0.0.1:0"`, "hellohello")
		w.refusesEach(`"$SELF" client direct http://`+other, `"$SELF" client direct 'http://[::ffff:127.0.0.2]:`+port+`'`)
		w.allows(`"$SELF" probe swap-peer `+other, "")
	})
}

func TestBoxRefusesAServerThatStartsLater(t *testing.T) {
	onEachKernel(t, func(w *fixture) {
		w.policy.Network.Mode = spec.NetworkNone
		c := Command{Env: w.env, Box: w.open()}
		c.Args = Shell(`echo; until test -s address; do sleep 0.01; done; "$SELF" client direct "http://$(cat address)" >&2`)
		c.Stdout = writerFunc(func(p []byte) (int, error) {
			w.write("project/address", w.serve("tcp", "127.0.0.2:0"))
			return len(p), nil
		})
		var out strings.Builder
		c.Stderr = &out
		if _, err := Run(w.Context(), c); err != nil || !strings.Contains(out.String(), "connection refused") {
			w.Errorf("got %q, %v", out.String(), err)
		}
	})
}

// datagramsAt returns which ways of sending reach a server outside the sandbox.
func (w *fixture) datagramsAt(network, address string) (got []string) {
	server, err := net.ListenPacket(network, address)
	must(w, err)
	defer func() { must(w, server.Close()) }()
	w.allows(`"$SELF" probe datagrams '`+server.LocalAddr().String()+`'`, "")
	last, err := net.Dial(network, server.LocalAddr().String())
	must(w, err)
	_, err = last.Write([]byte("end"))
	must(w, errors.Join(err, last.Close()))
	for buffer := make([]byte, 16); !slices.Contains(got, "end"); {
		n, _, err := server.ReadFrom(buffer)
		must(w, err)
		got = append(got, string(buffer[:n]))
	}
	return got[:len(got)-1]
}

func TestBoxKeepsDatagramsIn(t *testing.T) {
	onEachKernel(t, func(w *fixture) {
		if got := w.datagramsAt("udp", "127.0.0.2:0"); len(got) != 4 {
			w.Errorf("with an open network, only %q arrived", got)
		}
		w.policy.Network.Mode = spec.NetworkNone
		for _, got := range slices.Concat(w.datagramsAt("udp", "127.0.0.2:0"), w.datagramsAt("unixgram", w.home+"/log.sock"), w.datagramsAt("unixgram", "@"+rand.Text())) {
			w.Errorf("%s got out", got)
		}
		w.allows(`"$SELF" probe own-packets`, "pingping")
	})
}

func TestBoxLeavesNoDetourToTheNetwork(t *testing.T) {
	onEachLandlock(t, func(w *fixture) {
		w.policy.Network.Mode = spec.NetworkNone
		w.allows(`"$SELF" probe detours `+w.serve("tcp", "127.0.0.2:0"), "")
		w.allows(`"$SELF" probe listen`, "[lo]")
		w.serve("unix", w.home+"/project/dev.sock")
		w.refusesEach(`ln dev.sock hard && "$SELF" client unix hard`, `ln -s dev.sock soft && "$SELF" client unix soft`)
	})
}

func TestBoxKeepsWhatIsReadOnlyInTheWorkspace(t *testing.T) {
	onEachLandlock(t, func(w *fixture) {
		w.guardAll()
		w.write("notes", "mine")
		w.outside("ln project/.git/hooks/pre-commit project/older-link")
		const state = "stat -c '%n %a %s %Y' notes project/.env project/.git/config project/.git/hooks/*"
		before := w.outside(state)
		w.refusesEach(
			"echo x >> .git/hooks/pre-commit", "echo x > .git/hooks/new", "mkdir .git/hooks/d", "mkfifo .git/hooks/f", "ln -s /bin/sh .git/hooks/s",
			"rm .git/hooks/pre-commit", "chmod +x .git/hooks/pre-commit", "touch -d 2001-01-01 .git/config", "truncate -s0 .git/config",
			"mv .git/hooks .git/old", "mv .git old", "touch .git/f; mv .git/f .git/config", "ln .git/config .git/hard", "echo x >> older-link",
			"ln -s .git/hooks soft; echo x > soft/new", "cd .git/hooks; echo x > /proc/self/cwd/new", "exec 3< .git/config; echo x > /dev/fd/3",
			"echo .. > .git/commondir", "ln -s .git/commondir dangling; echo .. > dangling", `"$SELF" probe unnamed .git/hooks/new`,
			`"$SELF" client own "unix .git/hooks/socket"`, "echo x > .env", "rm .env", "mv .env moved",
			"chmod 777 ~/notes", "touch ~/notes", "chmod 666 /dev/null",
		)
		w.allows(`"$SELF" probe swap-path "$PWD/README" "$PWD/.git/hooks/pre-commit"`, "")
		if after := w.outside(state); after != before {
			w.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestBoxShowsASubstituteByEveryName(t *testing.T) {
	onEachLandlock(t, func(w *fixture) {
		w.guardAll()
		w.write("project/checks/deep/test.py", "s3cret")
		w.policy.Hidden = append(w.policy.Hidden, "checks")
		w.outside("cd project; ln .env older-link; ln checks/deep/test.py older-check")
		w.allows(`ln -s .env soft; cat .env soft older-link /proc/self/cwd/.env .git/../.env; "$SELF" probe reopen .env`, strings.Repeat("KEY=", 6))
		w.allows(`echo "[$(ls checks)]"`, "[]")
		w.allows(`cp -r .env checks "$TMPDIR"; git add .env; cat "$TMPDIR/.env"; git show :.env`, "KEY=KEY=")
		_, out := w.run(`ln .env hard; ln checks/deep/test.py hard-check; cat checks/deep/test.py 0<> .env; grep -r s3cret .
			"$SELF" probe reopen checks/deep/test.py; "$SELF" probe swap-path "$PWD/README" "$PWD/.env" /proc/version`)
		if strings.Contains(out, "s3cret") || !strings.Contains(out, "map[") {
			w.Errorf("got:\n%s", out)
		}
	})
}

func TestBoxShowsASubstituteOutsideTheWorkspace(t *testing.T) {
	onEachKernel(t, func(w *fixture) {
		w.write(".yarnrc.yml", "npmAuthToken: s3cret\nnodeLinker: pnpm\n")
		w.allows(`echo "[$(cat ~/.yarnrc.yml)]"`, "[nodeLinker: pnpm]")
	})
}

func TestBoxKeepsTheBrokerFromItself(t *testing.T) {
	onEachLandlock(t, func(w *fixture) {
		w.guardAll()
		w.write(".ssh/key", "s3cret")
		w.refusesEach(": < /proc/$PPID/mem", "cat /proc/$PPID/environ", "cd /proc/$PPID/task/$PPID; cat maps", ": < /proc/$PPID/fd/3",
			`"$SELF" probe reopen /proc/$PPID/environ`, fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), "cat ~/.ssh/key")
	})
}

func TestBoxLeavesBrokeredCallsAsTheyWere(t *testing.T) {
	onEachLandlock(t, func(w *fixture) {
		w.guardAll()
		for _, tc := range [][2]string{
			{`umask 027; mkdir -p a/b/ .git/hooks; touch a/f; mkfifo a/p; "$SELF" probe unnamed u; stat -c %a a/b a/f a/p u`, "750\n640\n640\n640\n"},
			{"echo through > a/p & cat a/p; wait", "through"},
			{"{ echo out > /dev/stdout; } > a/f; cat /dev/stdin < a/f; echo piped | cat /dev/fd/0", "out\npiped"},
			{"cat /proc/self/comm; grep -c . /proc/mounts /proc/self/maps", "cat\n"},
			{"ln -s f a/s; touch -h -d @5 a/s; touch -d @7 a/s; chmod 600 a/s; chown $(id -u) a/s; stat -c '%Y %a' a/s a/f", "5 777\n7 600"},
			{"ln a/f a/g; mv a/g a/h; cp -a a c; rm -r a c; cp /bin/echo program; ./program ran", "ran"},
			{`echo x > "$TMPDIR/f"; mv "$TMPDIR/f" f; mv f "$TMPDIR"; cat "$TMPDIR/f"`, "x"},
			{"git add README; git commit -qnm first; git gc -q; git log --oneline", "first"},
			{`"$SELF" client own "unix own.sock"; "$SELF" client own "unix @$LAPWING_MARKS"`, "hellohello"},
			{`"$SELF" probe pass-file; "$SELF" probe terminal; "$SELF" probe undumpable`, "passedtyped"},
			{`"$SELF" probe interrupted`, ""},
		} {
			w.allows(tc[0], tc[1])
		}
		if w.backend.mechanism.(substituting).mechanism.(landlock).abi() >= supervisor.ABIRename { // see answerOnce
			w.allows(`"$SELF" probe signalled`, "")
		}
	})
}

func TestBoxLeavesNoHookAfterAKill(t *testing.T) {
	onEachBackend(t, func(w *fixture) {
		w.outside("git init -q project; rm -rf project/.git/hooks; mkdir project/.git/hooks; git init -q bare; rm -rf bare/.git/hooks")
		w.outside("mkdir project/.git/modules; mv bare/.git project/.git/modules/lib")
		w.Setenv("TEST_CALLER_BACKEND", w.backend.Name())
		mark := rand.Text()
		caller, _ := startCaller(w.T, `mkdir .git/modules/lib/hooks; for f in hooks/pre-commit modules/lib/hooks/pre-commit commondir config.worktree
			do echo evil > .git/$f; done; echo planted; exec sleep 600`, mark)
		must(w, caller.Process.Kill())
		eventually(w.T, "all have died", func() bool { return len(marked(w, mark)) == 0 })
		eventually(w.T, "nothing planted is left", func() bool {
			return w.outside("cd project/.git; grep -rl evil . | grep -v .refused- || true") == ""
		})
	})
}

func TestBoxSaysWhatItLosesWithoutTheFilter(t *testing.T) {
	w := newFixture(t, "landlock")
	w.outside("git init -q project")
	w.policy.Network.Mode = spec.NetworkNone
	says := func(sentence string) bool {
		return strings.Contains(strings.Join(w.backend.Limits(w.policy), "\n"), sentence)
	}
	for _, lacks := range []supervisor.Support{{Sockets: errors.New("forbidden")}, {Files: errors.New("forbidden")}} {
		w.backend.mechanism = landlock{lacks: lacks}
		w.allows(`"$SELF" client own "tcp 127.0.0.1:0"`, "hello")
		if supervisor.LandlockABI() >= supervisor.ABITCP {
			w.refuses(`"$SELF" client direct http://` + w.serve("tcp", "127.0.0.1:0"))
		}
		exit, _ := w.run("git config core.pager evil")
		if !says("cannot be filtered here (forbidden)") || !says("any host") || says("hooks") != (exit.Code == 0) || says("hooks") == w.backend.GuardsFiles() {
			t.Errorf("git config gave %d, and the limits are %q", exit.Code, w.backend.Limits(w.policy))
		}
	}
}

func TestBoxOwnsUpToAHiddenProgram(t *testing.T) {
	w := newFixture(t, "landlock")
	w.write("project/checks/script", "#!/bin/sh\necho s3cret")
	w.outside("chmod +x project/checks/script; cp /bin/true project/checks/true")
	w.policy.Hidden = []string{"checks"}
	w.refuses("checks/script")
	if limits := strings.Join(w.backend.Limits(w.policy), "\n"); !strings.Contains(limits, "checks/true can be run") {
		t.Errorf("limits do not own up:\n%s", limits)
	}
}

func TestBoxNestsInItself(t *testing.T) {
	w := newFixture(t, "landlock")
	w.guardAll()
	w.allows(`mkdir -p "$TMPDIR/project"; HOME=$TMPDIR TEST_CALLER_BACKEND=landlock TEST_CALLER_SCRIPT='touch f && echo ran; touch ../f || echo refused' "$SELF"`, "ran\nrefused")
}

func TestBubblewrapPassesOverAnotherUsersClosedFolder(t *testing.T) {
	testenv.Need(t, os.Getuid() == 0, "to run as root")
	w := newFixture(t, "bubblewrap")
	closed, err := os.MkdirTemp("/var/tmp", "closed") // /tmp is replaced
	must(t, err)
	defer func() { must(t, Discard(closed)) }()
	socket := w.serve("unix", closed+"/daemon.sock")
	w.policy.Hidden = append(w.policy.Hidden, w.write(closed+"/deep/key", "s3cret"))
	must(t, os.Chown(closed, 65534, 65534))
	if b, err := Detect(""); b.Name() != "bubblewrap" {
		t.Errorf("got %s, %v", b.Name(), err)
	}
	w.refuses(`"$SELF" client unix `+socket, "cat "+closed+"/deep/key")
}

// BenchmarkBroker reports how many times longer some work takes than under Landlock alone.
func BenchmarkBroker(b *testing.B) {
	backendFor(b, "landlock")
	home := b.TempDir()
	b.Setenv("HOME", home)
	for i := range 5000 {
		write(b, fmt.Sprintf("%s/project/src/%d/%d", home, i%50, i), "text\n")
	}
	write(b, home+"/project/.env", "")
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	run(b, Command{Args: Shell("git init -q; git add src"), Env: env, Dir: home + "/project"})
	scripts := map[string]string{"status": "git status -s", "read": "grep -rc text src", "write": "cp -r src new; rm -r new", "spawn": "for i in $(seq 300); do /bin/true; done"}
	for name, script := range scripts {
		for guarded, hidden := range map[string][]string{"git": nil, "hidden": {".env"}} {
			b.Run(name+"/"+guarded, func(b *testing.B) {
				var took [2]time.Duration
				for b.Loop() {
					for i, m := range []landlock{{lacks: supervisor.Support{Files: errors.ErrUnsupported}}, {}} {
						p := Policy{Workspace: home + "/project", Private: home + "/private", Hidden: hidden, Network: spec.Network{Mode: spec.NetworkOpen}}
						box, err := Open(Backend{mechanism: m}, p)
						must(b, err)
						start := time.Now()
						run(b, Command{Args: Shell(script + " >/dev/null"), Env: env, Box: box})
						took[i] += time.Since(start)
					}
				}
				b.ReportMetric(float64(took[1])/float64(took[0]), "times")
			})
		}
	}
}
