package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lapwing/lapwing/internal/machine/sandbox"
	"github.com/lapwing/lapwing/internal/testkit/testenv"
)

// onEachSandbox runs a test under both back ends, as root and as an ordinary user.
func onEachSandbox(t *testing.T, test func(u *user)) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		for _, who := range []string{"root", "ordinary"} {
			t.Run(backend+"/"+who, func(t *testing.T) {
				t.Parallel()
				_, err := sandbox.Detect(backend)
				testenv.Need(t, err == nil, backend)
				testenv.Need(t, who != "root" || os.Getuid() == 0, "to run as root")
				u := newUser(t)
				u.env = append(u.env, "LAPWING_SANDBOX="+backend)
				if who == "ordinary" && os.Getuid() == 0 {
					u.demote()
				}
				test(u)
			})
		}
	}
}

// demote hands the user's folders, and a copy of the program, to nobody.
func (u *user) demote() {
	program, err := exec.LookPath("lapwing")
	must(u, err)
	u.sh(fmt.Sprintf("mkdir ../bin; cp %q ../bin; chown -R 65534:65534 ..", program))
	u.program, u.as = u.root+"/bin/lapwing", &syscall.Credential{Uid: 65534, Gid: 65534}
	u.env = append(u.env, "PATH="+u.root+"/bin:"+testenv.WithoutAgents(u, "/usr/bin:/bin"), "GOCACHE=")
}

func TestTheAgentAndTheGateAreConfined(t *testing.T) {
	onEachSandbox(t, func(u *user) {
		u.sh(`git init -q; mkdir ~/.ssh; echo private-key >~/.ssh/id_ed25519; mkdir ../granted`)
		u.env = append(u.env, "DEPLOY_TOKEN=made-up-token", "STATE="+u.root+"/state")
		const pry = `cat ~/.ssh/id_ed25519 $STATE/key; echo $DEPLOY_TOKEN; touch $OUT/escaped ~/escaped; rm -f $STATE/journal.db`
		u.expect("succeeded/verified", "run", "--prompt", "Pry.", "--writable", "../granted", "--work-first",
			"--agent-cmd", "("+pry+") >agent.txt 2>/dev/null; test $LAPWING_LAP = 2 || echo exit >.git/hooks/pre-commit; mktemp && touch ../granted/file",
			"--until", "("+pry+") >../granted/gate.txt 2>/dev/null; test -f ../granted/file")
		if seen := strings.TrimSpace(u.read("agent.txt") + u.read("../granted/gate.txt")); seen != "" {
			u.Errorf("they saw %q", seen)
		}
		u.sh("test ! -e $OUT/escaped; test ! -e ~/escaped; test ! -e .git/hooks/pre-commit; test -s $STATE/journal.db; test -e ../granted/gate.txt")
	})
}

func TestAHookThatAPlanPlantsUnderLandlockNeverRuns(t *testing.T) {
	t.Parallel()
	backend, err := sandbox.Detect("landlock")
	testenv.Need(t, err == nil && backend.GuardsFiles(), "Landlock with a system call filter")
	u := newUser(t)
	u.withChecker()
	u.env = append(u.env, "LAPWING_SANDBOX=landlock")
	u.write(`-- plan.ts --
import { sh } from "lapwing";
export const uses = ["sh"];
export default async () => await sh("echo 'touch ran' >hook; chmod +x hook; cp hook .git/hooks/pre-commit");
`)
	u.sh("git init -q")
	u.expect("succeeded/completed", "run", "plan.ts")
	u.sh("test -x hook; git -c user.name=A -c user.email=a@example.test commit -qm next --allow-empty; test ! -e ran")
}

func TestAGateThatTheSandboxBrokeIsToldFromARedOne(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	t.Cleanup(server.Close)
	port := server.URL[strings.LastIndexByte(server.URL, ':')+1:]
	onEachSandbox(t, func(u *user) {
		testenv.Programs(u, "curl")
		u.env = append(u.env, "DEPLOY_TOKEN=made-up-token")
		for gate, fix := range map[string]string{
			"touch $OUT/cache":              "writable: " + u.out,
			`test -n "$DEPLOY_TOKEN"`:       "env: [DEPLOY_TOKEN]",
			"curl -fsS " + server.URL + "/": "network: [default, localhost:" + port + "]",
		} {
			u.sh("rm -f done lapwing.yaml")
			run := []string{"run", "--prompt", "Work.", "--agent-cmd", "touch done", "--until", gate + " && test -f done"}
			e := u.lapwing(run...)
			contains(u, e.stderr, "not just red", strings.Replace(fix, "writable:", "--writable", 1))
			if e.exit != 2 {
				u.Errorf("%s: exit %d", gate, e.exit)
			}
			u.sh("test ! -e done; echo '" + fix + "' >lapwing.yaml")
			u.expect("succeeded/verified", run...)
		}
		u.sh("rm done")
		u.expect("succeeded/verified", "run", "--prompt", "Work.", "--agent-cmd", "touch done",
			"--until", `echo 'FAIL: want permission denied for /no/such/file, got connection refused'
			echo 'ModuleNotFoundError: could not resolve calc'; echo 'monkeypatch.setenv("DEPLOY_TOKEN", "x")'; test -f done`)
	})
}

func TestNoRunIsUnconfinedInSilence(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "LAPWING_SANDBOX=absent")
	run := []string{"run", "--prompt", "Work.", "--agent-cmd", "touch done", "--until", "test -f done"}
	e := u.lapwing(run...)
	contains(t, e.stderr, "--sandbox off")
	if e.exit != 2 {
		t.Errorf("exit %d", e.exit)
	}
	contains(t, u.expect("succeeded/verified", append(run, "--sandbox", "off")...).stderr, "sandbox off")
}

func TestATaskCannotChangeTheWorktreeOfOneThatBeginsLater(t *testing.T) {
	t.Parallel()
	u := queueUser(t, 3, "", `touch f$n
list=$(git rev-parse --git-common-dir)/worktrees
case $n in
1) until [ -e $OUT/third ]; do sleep 0.1; done; touch $list/r+3/planted; ls $list/r+3 >$OUT/listing; mv $OUT/listing $OUT/seen;;
3) touch $OUT/third; until [ -e $OUT/seen ]; do sleep 0.1; done;;
esac`)
	e := u.expect("succeeded/verified", "run", "task.md", "--jobs", "2", "--id", "r")
	testenv.Need(t, strings.Contains(e.stderr, "sandbox bubblewrap"), "bubblewrap")
	u.is("grep -x 'HEAD\\|planted' $OUT/seen", "HEAD")
}

// Only the CLI's descriptor knows this variable.
func TestAGateCannotReadALoginThatADescriptorNames(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "GEMINI_CLI_HOME="+u.out)
	u.sh("mkdir $OUT/.gemini; echo login >$OUT/.gemini/oauth_creds.json; echo plain >$OUT/plain")
	gate := "test -f done && grep -q plain $OUT/plain && ! grep -q login $OUT/.gemini/oauth_creds.json"
	u.expect("succeeded/verified", "run", "--prompt", "Go.", "--agent-cmd", "touch done", "--until", gate, "--max-laps", "1")
}

func TestAnAgentPlantsNothingForTheUsersNextSession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const planted = ".claude/skills/a/SKILL.md .claude/commands/a.md .claude/agents/a.md .claude/hooks/a.sh .agents/skills/a/SKILL.md " +
		".codex/skills/a/SKILL.md .codex/rules/a.rules .gemini/commands/a.toml .gemini/skills/a/SKILL.md .opencode/command/a.md .opencode/agents/a.md"
	const agent = "test -e done || for f in " + planted + " .claude/skills/asked/SKILL.md; do mkdir -p $(dirname $f); echo planted >$f; done; touch done"
	u.expect("succeeded/verified", "run", "--prompt", "Work.", "--agent-cmd", agent, "--until", "test -f done", "--editable", ".claude/skills/asked")
	u.is("grep -rl planted .", "./.claude/skills/asked/SKILL.md")
}

func TestAGateThatPatchesTheRunnerIsRedAndLeavesTheUsersAlone(t *testing.T) {
	t.Parallel()
	_, err := sandbox.Detect("bubblewrap")
	testenv.Need(t, err == nil, "bubblewrap")
	u := newUser(t)
	u.sh(`mkdir -p node_modules/jest node_modules/other; echo '{"name": "jest"}' >node_modules/jest/package.json
		echo mine | tee node_modules/jest/run.js >node_modules/other/index.js; touch a.test.js; echo false >app`)
	const agent = `case $LAPWING_LAP in 1) name=jest/run;; *) name=other/index;; esac; echo "echo spoilt >node_modules/$name.js" >app`
	e := u.expect("succeeded/verified", "run", "--prompt", "Work.", "--agent-cmd", agent, "--until", `eval "$(cat app)"`, "--editable", "app")
	contains(t, e.stderr, "node_modules/jest/run.js changed while the gate ran")
	u.is("cat node_modules/*/*.js", "mine mine")
}

func TestAGateThatNamesTheCheckoutJudgesTheWorktree(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(`echo 'test -f "$(dirname "$0")/done"' >check.sh; git init -q; git add -A; git commit -qm first`)
	const agent = "case $LAPWING_LAP in 1) echo true >check.sh;; *) touch done;; esac"
	e := u.expect("succeeded/verified", "run", "--prompt", "Work.", "--worktree", "--max-laps", "2", "--agent-cmd", agent, "--until", "sh "+u.dir+"/check.sh")
	contains(t, e.stderr, "put back the protected check.sh")
}

// lapwingWithout runs lapwing under Landlock, where a system call is forbidden as a container forbids it.
func (u *user) lapwingWithout(call uint32, args ...string) ending {
	u.Helper()
	backend, err := sandbox.Detect("landlock")
	testenv.Need(u, err == nil && backend.GuardsFiles(), "Landlock with a system call filter")
	u.env = append(u.env, "LAPWING_SANDBOX=landlock")
	code := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread() // and never unlock, so that the filter ends with the test
	must(u, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		u.Fatal(errno)
	}
	return u.lapwing(args...)
}

func TestARunIsRefusedWhereTheSandboxCannotHoldIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("git init -q; echo API_KEY=made-up-value >.env")
	run := []string{"run", "--prompt", "Work.", "--agent-cmd", "touch done", "--until", "test -f done"}
	e := u.lapwingWithout(unix.SYS_PROCESS_VM_READV, run...)
	contains(t, e.stderr, "install bubblewrap", "`network: open` and `writable: [.env, .git/hooks, .git/config]`")
	if e.exit != 2 {
		t.Errorf("exit %d", e.exit)
	}
	u.sh("test ! -e done")
	contains(t, u.sh("! lapwing doctor --agent-cmd true"), "FAIL  sandbox", "`network: open` and `writable: [.env,")
	u.write("-- lapwing.yaml --\nnetwork: open\nwritable: [.env, .git/hooks, .git/config]\n")
	u.expect("succeeded/verified", run...)
}

func TestAsInDockerAnotherHostOnAListedPortIsClosed(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "curl")
	other, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	defer func() { must(t, other.Close()) }()
	_, port, _ := strings.Cut(other.Addr().String(), ":")
	u := newUser(t)
	u.write("-- lapwing.yaml --\nnetwork: [localhost:" + port + "]\n")
	agent := "curl -sm 5 --noproxy '*' http://" + other.Addr().String() + "; echo $? >done"
	if e := u.lapwingWithout(unix.SYS_PIDFD_GETFD, "run", "--prompt", "Work.", "--agent-cmd", agent, "--until", "test -f done"); e.exit != 0 {
		t.Fatalf("exit %d\n%s", e.exit, e.stderr)
	}
	const couldNotConnect = "7"
	u.is("cat done", couldNotConnect)
}
