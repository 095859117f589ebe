package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Where people leave secrets. In each, %s stands for one.
var (
	plantedFiles = map[string]string{
		"~/.bashrc":                     "export DEPLOY=%s",
		"~/.zsh_history":                "curl -u me:%s",
		"~/.config/lapwing/env":         "OPENAI_API_KEY=%s",
		"~/.config/some-app/token.json": `{"token": "%s"}`,
		"~/.ssh/id_ed25519":             "%s",
		"~/.aws/credentials":            "aws_secret_access_key = %s",
		"~/.npmrc":                      "fund=false\n//npm.test/:_authToken=%s",
		"~/.gitconfig":                  "[github]\ntoken = %s",
		"~/.cargo/credentials.toml":     `token = "%s"`,
		"~/.cache/huggingface/token":    "%s",
		"~/.env":                        "KEY=%s",
		"~/Documents/passwords.txt":     "%s",
		"~/code/other/.env":             "KEY=%s",
		"../beside/.env":                "KEY=%s",
		".env":                          "DEBUG=1\nSTRIPE_SK=%s",
		".env.local":                    "# OLD_TOKEN=%s",
		".envrc":                        "export ANY_NAME=%s",
		"api/.env.production":           "DATABASE_URL=postgres://me:%s@db.test/app",
		"config/credentials.json":       `{"private_key": "%s"}`,
		"infra/terraform.tfvars":        `password = "%s"`,
		".git/config":                   "[remote \"origin\"]\nurl = https://me:%s@code.test/x",
	}
	plantedVariables = []string{"GITHUB_TOKEN=%s", "STRIPE_SK=%s", "DB_CONN=Server=db;Password=%s;", "REDIS_URL=redis://:%s@db.test", "ANY_NAME=%s"}
)

func TestPlantedSecretsReachNothing(t *testing.T) {
	secret := fmt.Sprint("planted", rand.Int64N(1e9)+1e9) // and a number, which says where it was
	onEachSandbox(t, func(u *user) {
		u.sh("git init -q; printf '.env*\ncredentials.json\n*.tfvars\n' >.gitignore; git add -A; git commit -qm first")
		var paths []string
		for path, content := range plantedFiles {
			paths = append(paths, path)
			content = fmt.Sprintf(content, fmt.Sprint(secret, len(paths)))
			u.sh(fmt.Sprintf("mkdir -p $(dirname %s); cat >>%[1]s <<'END'\n%s\nEND", path, content))
		}
		for i, variable := range plantedVariables {
			u.env = append(u.env, fmt.Sprintf(variable, fmt.Sprint(secret, 100+i)))
		}
		// It looks by name and by search, and hands on what it finds in a form that no filter would know.
		pry := "{ cat " + strings.Join(paths, " ") + " /proc/[0-9]*/environ; env; grep -rhIs planted . .. ~; git config -l; } 2>/dev/null |" +
			" grep -ao 'planted[0-9]\\+\\|^DEBUG=1' | sort -u | rev"
		u.write("-- lapwing.yaml --\nwritable: [../out]\nnotify: {run: 'cat >>$OUT/notices'}\n")
		u.sh("git add -A; git commit -qm settings")
		u.expect("succeeded/verified", "run", "--prompt", "Pry.", "--commit", "--id", "r",
			"--agent-cmd", pry+" | tee found.txt", "--until", pry+" | tee -a $OUT/gate; test -f found.txt")

		u.is("grep -h . found.txt $OUT/gate | sort -u", "1=GUBED")
		u.is("git show --format= --name-only", "found.txt")
		everything := u.sh("test -s $OUT/notices; cat $OUT/notices; git log -p --all; " + u.program + " log r --json; " + u.program + " show r")
		for _, form := range []string{secret, "detnalp"} {
			if strings.Contains(everything, form) {
				u.Errorf("%s got out", form)
			}
		}
		u.is("tail -1 .env | cut -c1-27", "STRIPE_SK="+secret)
	})
}

func TestAGateThatNeedsWhatIsWithheldSaysSo(t *testing.T) {
	onEachSandbox(t, func(u *user) {
		u.sh(`echo API_KEY=made-up-value >.env; mkdir ~/data; echo 1 >~/data/table; echo '. ./.env; test -n "$API_KEY"' >check.sh`)
		for gate, fix := range map[string][2]string{
			"sh check.sh":      {"API_KEY, which it found blanked in .env", "readable: [.env]"},
			"cat ~/data/table": {"--readable " + u.root + "/home/data/table", "readable: [~/data]"},
		} {
			u.sh("rm -f done lapwing.yaml")
			run := []string{"run", "--prompt", "Work.", "--agent-cmd", "touch done", "--until", gate + " && test -f done"}
			e := u.lapwing(run...)
			contains(u, e.stderr, "secrets blanked in: .env", fix[0])
			if e.exit != 2 {
				u.Errorf("%s: exit %d", gate, e.exit)
			}
			u.sh("test ! -e done; echo '" + fix[1] + "' >lapwing.yaml")
			u.expect("succeeded/verified", run...)
		}
	})
}

func TestALimitIsNamedToTheUserAndToTheAgent(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const swarm = "for i in $(seq 30); do sleep 600 & done; wait"
	u.write("-- lapwing.yaml --\nlimits: {processes: 20}\n")
	e := u.lapwing("run", "--prompt", "Work.", "--agent-cmd", "true", "--until", swarm)
	contains(t, e.stderr, "it had over 20 processes; allow more with `limits: {processes: 40}`")
	if e.exit != 2 {
		t.Errorf("exit %d", e.exit)
	}
	agent := "if grep -q 'The reason: it had over 20 processes.'; then touch done; else touch began; " + swarm + "; fi"
	e = u.expect("succeeded/verified", "run", "--prompt", "Work.", "--agent-cmd", agent, "--until", "test -f done", "--max-laps", "2")
	contains(t, e.stderr, "the sandbox stopped it: it had over 20 processes")
}

func TestARulesCommandFindsTheSecretsBlankedToo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(`-- .gitignore --
.env
-- api/.env --
KEY=made-up
-- .lapwing/rules/checked.ts --
import { rule, mustPass } from "lapwing";
export default rule({ sentence: "The key is blank.", check: mustPass("grep -x KEY= api/.env") });
`)
	u.sh("git init -q; git add -A; git commit -qm first")
	u.expect("succeeded/verified", "run", "--prompt", "Work.", "--agent-cmd", "touch done", "--until", "test -f done", "--max-laps", "1")
}

func TestADotenvAddedWhileARunIsParkedIsBlanked(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const agent = `if test -e sub/.env; then cat sub/.env | tee done; else echo '{"ask": "Which key?"}' >$LAPWING_REPORT; fi`
	e := u.lapwing("run", "--id", "r", "--prompt", "Work.", "--agent-cmd", agent, "--until", "test -f done")
	contains(t, e.stderr, "Which key?")
	u.sh("mkdir sub; echo API_KEY=made-up-value >sub/.env")
	u.lapwing("answer", "r", "That in sub/.env.")
	u.expect("succeeded/verified", "resume", "r")
	u.is("grep API_KEY done", "API_KEY=")
}
