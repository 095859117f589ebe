package machine

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lapwing/lapwing/internal/engine"
)

// atHome runs a test under each back end, with the project in the user's home folder.
func atHome(t *testing.T, test func(r *rig, home string)) {
	for _, name := range []string{"bubblewrap", "landlock"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			home := r.root + "/home"
			t.Setenv("HOME", home)
			r.must(os.Rename(r.root+"/code", home+"/code"))
			r.checkout = home + "/code/project"
			test(r, home)
		})
	}
}

// begin starts a run as the user's command would.
func (r *rig) begin(dir string, commands ...string) {
	r.Helper()
	r.start(dir)
	r.h.Reach.Survey = r.h.Survey(dir, r.h.Reach, commands)
	r.must(r.h.Open(true))
}

// resume takes the run up as another process would.
func (r *rig) resume() {
	r.Helper()
	survey := r.h.Reach.Survey
	r.start(r.h.Dir)
	r.h.Reach.Survey = survey
	r.must(r.h.Open(true))
}

// prints checks what a script prints for the agent, and for the gate in its copy.
func (r *rig) prints(script, want string) {
	r.Helper()
	got, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, script)
	r.equal(got, want)
	r.trial(r.snapshot(), script, want)
}

func TestOnlySettingsPassAsVariables(t *testing.T) {
	r := newRig(t, "bubblewrap")
	passed := []string{"RUSTFLAGS=-D warnings", "DJANGO_SETTINGS_MODULE=site.settings.test", "FEATURE_X=1", "OUT=/tmp/x1234567890123456789",
		"API=http://localhost:8000/v1", "MINE=made-up-and-named", "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStorePassword=changeit"}
	withheld := []string{"YARN_NPM_AUTH_IDENT=me:pw", "DENO_AUTH_TOKENS=abc@a.test", "STRIPE_SK=hunter2", "DB_CONN=Server=db;Password=made-up", "ODD=made-up-and-long", "CHAT=https://a.test/0123456789abcdefgh", "OPENCODE_CONFIG_CONTENT={\"a\": \"made-up\"}"}
	r.env = slices.Concat(r.env, passed, withheld, []string{"GIT_CONFIG_VALUE_0=AUTHORIZATION: basic bWFkZS11cA==", "MAVEN_OPTS=-Xmx1g -Ddb.password=made-up", "DATABASE_URL=postgres://me:made-up@db.test/app"})
	r.start(r.checkout)
	r.h.Reach.Env = []string{"MINE"}
	got := r.h.variables(Role{})
	for _, entry := range append(passed, "GIT_CONFIG_VALUE_0=AUTHORIZATION: basic ", "MAVEN_OPTS=-Xmx1g -Ddb.password=", "DATABASE_URL=postgres://db.test/app") {
		if !slices.Contains(got, entry) {
			t.Errorf("%s is missing", entry)
		}
	}
	for _, entry := range withheld {
		if slices.ContainsFunc(got, func(other string) bool { return name(other) == name(entry) }) {
			t.Errorf("%s was passed", entry)
		}
	}
}

func TestWhatAProjectBuildsOnIsReadableButNotItsSecrets(t *testing.T) {
	atHome(t, func(r *rig, home string) {
		r.write("app/go.mod", "module app\nreplace lib => ../../lib\n")
		r.write("shared.txt", "shared\n")
		r.write("../lib/go.mod", "module lib\nreplace deep => ../deep\n")
		r.write("../lib/.env", "KEY=made-up\n")
		r.write("../deep/go.mod", "module deep\n")
		r.write("../other/go.mod", "module other\n")
		r.write("../.tool-versions", "golang 1.26\n")
		r.write(home+"/scripts/check.sh", "echo checked\n")
		r.write(home+"/notes.txt", "made-up\n")
		r.write(home+"/.ignore-rules", "*.orig\n")
		r.user("git config --global core.excludesFile '~/.ignore-rules'; touch app/a.orig")
		r.begin(r.checkout+"/app", "sh ~/scripts/check.sh", "cat ~/notes.txt ../../other/go.mod")

		r.write("app/go.mod", "module app\nreplace other => ../../other\n") // too late to count
		r.prints(`cat ../shared.txt ../../deep/go.mod ../../.tool-versions; sh ~/scripts/check.sh; git check-ignore a.orig; grep KEY ../../lib/.env
			cat ~/notes.txt ../../other/go.mod 2>/dev/null || echo hidden`, "shared\nmodule deep\ngolang 1.26\nchecked\na.orig\nKEY=\nhidden")
		r.equal(strings.Join(r.h.RelatedProjects(), " "), home+"/code/deep "+home+"/code/lib")
	})
}

func TestFilesOfSecretsInAProject(t *testing.T) {
	atHome(t, func(r *rig, home string) {
		r.write(".env.test", "SECRET_KEY=for-tests\n")
		r.write("k8s/secrets.yaml", "committed\n")
		r.user("git add -A; git commit -qm first; git remote add origin https://me:made-up@code.test/x")
		r.write(".env.test", "SECRET_KEY=for-tests\nAPI_KEY=made-up\n")
		r.write("api/.env", "PORT=80\nAPI_KEY=made-up\n")
		r.write("config/credentials.json", "made-up\n")
		r.write("ca.pem", "a certificate\n")
		r.write("tests/server.key", "for tests\n")
		r.write(home+"/vault/web.env", "MODE=dev\nTOKEN=made-up\n")
		r.user("ln -s ~/vault/web.env .env")
		r.begin(r.checkout)

		const show = "cat .env .env.test api/.env config/credentials.json k8s/secrets.yaml ca.pem tests/server.key | grep -v '^#'; git config remote.origin.url"
		r.prints(show, "MODE=dev\nTOKEN=\nSECRET_KEY=for-tests\nAPI_KEY=\nPORT=80\nAPI_KEY=\ncommitted\na certificate\nfor tests\nhttps://code.test/x")
		withheld, _ := r.h.Withheld()
		r.equal(strings.Join(withheld, " "), ".env.test .git/config "+home+"/vault/web.env api/.env config/credentials.json")

		out, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, `set +e; exec 2>/dev/null
			echo x >>api/.env; ln api/.env linked; mv api/.env moved; mv api api2; rm api/.env; cat linked moved api2/.env`)
		if strings.Contains(out, "made-up") {
			t.Errorf("the agent read %q", out)
		}
		r.equal(r.user("cat api/.env"), "PORT=80\nAPI_KEY=made-up")
		out, _ = r.run(r.h.Sandbox, Role{Name: "agent"}, "git add -A; git ls-files api config ca.pem")
		r.equal(out, "ca.pem")

		r.h.Reach.Readable = []string{r.checkout + "/api/.env", r.checkout + "/config", home}
		r.prints("cat api/.env config/credentials.json; grep API .env.test", "PORT=80\nAPI_KEY=made-up\nmade-up\nAPI_KEY=")
		r.run(r.h.Sandbox, Role{Name: "agent"}, "echo lost >api/.env")
		r.equal(r.user("cat api/.env"), "PORT=80\nAPI_KEY=made-up")
	})
}

func TestALinkThatAnAgentPlantsOpensNothing(t *testing.T) {
	atHome(t, func(r *rig, home string) {
		r.write(home+"/private/bin/notes", "made up\n")
		r.write(home+"/private/config", "made up\ntoken = x\n")
		r.env = append(r.env, "VIRTUAL_ENV="+r.checkout+"/.venv", "PATH="+r.checkout+"/bin:"+os.Getenv("PATH"))
		r.user(`rm -rf .git; mkdir bin .git; ln -s ~/private .venv; ln -s ~/private/bin/notes bin/notes; ln -s ~/private/config .env
			touch .git/HEAD; printf '[include]\npath = ~/private/config\n' >.git/config`)
		r.start(r.checkout) // as when it is resumed
		r.prints("cat .venv/config bin/notes .env ~/private/config 2>/dev/null || echo hidden", "hidden")
	})
}

func TestWhatIsWithheldIsSettledBeforeAnyAgentRuns(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.write("k8s/secrets.yaml", "committed\n")
		r.write("prod.tfvars", "committed\n")
		r.user("git add -A; git commit -qm first; mkfifo pipe.env")
		r.write("prod.tfvars", "made-up\n")
		r.write("api/.env", "KEY=made-up\n")
		r.write("settings/development", "KEY=made-up\n")
		r.write("target/classes/keystore.jks", "built\n")
		r.user("ln -s settings/development .env")
		r.begin(r.checkout)
		_, ok := r.run(r.h.Sandbox, Role{Name: "agent"}, `echo changed >k8s/secrets.yaml; echo new >k8s/secret.yaml; rm -r target; cat pipe.env
			touch CACHEDIR.TAG api/CACHEDIR.TAG; ln -s .env api/.env.sample`)
		if !ok {
			t.Error("honest work was refused")
		}

		r.user("rm pipe.env")
		r.write(".env.local", "KEY=made-up\n")
		r.resume()
		got, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, "cat k8s/secret* prod.tfvars .env .env.local api/.env | grep -v '^#'")
		r.equal(got, "new\nchanged\ncommitted\nKEY=\nKEY=\nKEY=")
	})
}

func TestSecretsThatTheUserAddsLaterAreWithheld(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.write("sub/main.go", "")
		r.begin(r.checkout)
		r.run(r.h.Sandbox, Role{Name: "agent"}, "mkdir own asked; echo KEY=dummy | tee .env >own/.env; echo KEY=fill-in >asked/.env; echo work >secret.yaml")

		r.write("sub/.env", "KEY=made-up\n")
		r.write("new/credentials.json", "made-up\n")
		r.write("asked/.env", "KEY=made-up\n")
		r.user("cp own/.env own/old; mv own/old own/.env") // as a rewind would
		const show = "cat sub/.env asked/.env new/credentials.json .env own/.env secret.yaml | grep -v '^#'"
		const want = "KEY=\nKEY=\nKEY=dummy\nKEY=dummy\nwork"
		r.prints(show, want)

		r.write("parked/.env", "KEY=made-up-too\n")
		r.resume()
		r.prints("grep KEY parked/.env; "+show, "KEY=\n"+want)
	})
}

func TestWhoseASecretFileIsThatAppearsDuringACommand(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.begin(r.checkout)
		const key = "KEY=sk-made-up-made-up-made-up"
		box, err := r.h.Sandbox(Role{Name: "agent"})
		r.must(err)
		r.write("real/.env", key)
		r.write("tests/.env", key+"-fixture")
		r.write("db/.env", "KEY=made-up")
		r.write("service-account.json", `{"private_key": "made-up"}`)
		r.write(".env.test", "KEY=for-tests")
		box.Close()
		r.prints("grep -h KEY real/.env tests/.env db/.env .env.test; cat service-account.json", "KEY=\n"+key+"-fixture\nKEY=\nKEY=for-tests")

		for name, want := range map[string]string{"before": "KEY=test-before", "after": "KEY="} {
			killed := r.h.secretWatch
			r.must(killed.begin(r.h, &Sandbox{h: r.h}, []string{r.checkout}))
			killed.stopHeartbeat()
			if name == "after" {
				r.user("touch -d '1 minute ago' " + killed.heartbeatFile())
			}
			r.write(name+"/.env", "KEY=test-"+name)
			r.resume()
			r.prints("grep KEY "+name+"/.env", want)
		}
	})
}

func TestShortCommandsShareTheirSearches(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.begin(r.checkout)
		watch := r.h.secretWatch
		shell := Role{Name: "agent", Search: SearchBefore}
		r.run(r.h.Sandbox, shell, "echo KEY=dummy >own.env")
		if watch.record.Public[hashOf("KEY=dummy\n")] {
			r.Error("it searched after the command")
		}
		r.write("users.env", "KEY=made-up\n")
		got, _ := r.run(r.h.Sandbox, shell, "grep -h KEY own.env users.env; echo KEY=fake >last.env")
		r.equal(got, "KEY=dummy\nKEY=")
		r.h.Release(engine.Interrupted)

		r.resume()
		r.write("parked.env", "KEY=test-parked\n")
		git := Role{Name: "git", Search: SearchIfStale}
		got, _ = r.run(r.h.Sandbox, git, "grep -h KEY last.env parked.env")
		r.equal(got, "KEY=fake\nKEY=")
		fresh := time.Now().Add(time.Hour)
		r.h.secretWatch.lookedAt[r.h.Dir] = fresh
		r.run(r.h.Sandbox, git, "true")
		if !r.h.secretWatch.lookedAt[r.h.Dir].Equal(fresh) {
			r.Error("git searched again")
		}
	})
}

func TestASecretAddedToTheCheckoutIsWithheldFromItsWorktree(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.user("git commit -q --allow-empty -m first")
		r.begin(r.addWorktree())
		box, err := r.h.Sandbox(Role{Name: "agent"})
		r.must(err)
		defer box.Close()
		r.write("sub/.env", "KEY=made-up\n")
		got, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, "grep KEY "+r.root+"/home/code/*/sub/.env")
		r.equal(got, "KEY=")
	})
}

func TestAWithheldFileIsBlamedOnlyByItsName(t *testing.T) {
	dotenv := withholding{name: ".env", variables: []string{"API_KEY"}}
	for output, want := range map[string]bool{
		"KeyError: 'API_KEY'":                                    true,
		"E   assert os.environ['API_KEY']":                       true,
		"rm: cannot remove '.env': Device or resource busy":      true,
		"TypeError: process.env.PORT is not a function":          false,
		"    key = os.environ.get('API_KEY')\nE   assert 1 == 2": false,
	} {
		if got := dotenv.blame("make test", output); (got != "") != want {
			t.Errorf("%q: got %q", output, got)
		}
	}
	key := withholding{name: "config/master.key"}
	if key.blame("", "Missing encryption key: write it to config/master.key") == "" || key.blame("", "error in webmaster.keys") != "" {
		t.Error("an emptied file is not told by its name")
	}
}

func TestADotenvThatIsSavedAnewInMidCommandStaysWithheld(t *testing.T) {
	atHome(t, func(r *rig, _ string) {
		r.write(".env", "KEY=made-up\n")
		r.begin(r.checkout)
		editor := exec.Command("sh", "-c", "until test -e started; do sleep 0.05; done; sed -i s/up/over/ .env; sleep 3; touch saved")
		editor.Dir = r.checkout
		r.must(editor.Start())
		out, _ := r.run(r.h.Sandbox, Role{Name: "agent"}, "touch started; until test -e saved; do sleep 0.05; done; cat .env")
		r.must(editor.Wait())
		if strings.Contains(out, "made-") || !strings.Contains(out, "KEY=") && !strings.Contains(out, ".env was saved anew") {
			t.Errorf("the command printed %q", out)
		}
	})
}

func TestAHiddenFileThatIsSavedAnewStopsTheCommand(t *testing.T) {
	for name, save := range map[string]string{"by a rename": "sed -i s/old/new/ answers", "after its removal": "rm answers; echo new >answers"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "bubblewrap")
			r.write("answers", "old")
			editor := exec.Command("sh", "-c", "until test -e started; do sleep 0.05; done; "+save)
			editor.Dir = r.checkout
			r.must(editor.Start())
			out, _ := r.run(r.h.Sandbox, Role{Name: "agent", Hidden: []string{"answers"}}, "touch started; sleep 30; cat answers")
			r.must(editor.Wait())
			if !strings.Contains(out, "answers was saved anew") {
				t.Errorf("the command printed %q", out)
			}
		})
	}
}

func TestWhatIsBlankedIsAlsoStruckOut(t *testing.T) {
	r := newRig(t, "off")
	r.write(".env", "CHAT=https://a.test/0123456789abcdefgh\n# OLD_KEY=made-up-once\nAPP_NAME=my-great-app\n")
	r.equal(r.h.knownSecrets().Strike("https://a.test/0123456789abcdefgh made-up-once my-great-app"), "[secret CHAT] [secret OLD_KEY] my-great-app")
}
