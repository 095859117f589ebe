package rules

import "testing"

func TestAForbiddenPathIsHeldThoughGitIgnoresIt(t *testing.T) {
	const project = `printf 'vendor/\ndist/\nlib/\n*.log\n*.local\n' >.gitignore; mkdir -p vendor/psr/log dist lib old web/data; echo x >vendor/a; echo x >vendor/b`
	b := newFixture(t, project,
		`forbidPaths(["vendor/", "dist/", "old/"], { except: "vendor/README" })`, `within("web", forbidPaths("data/"))`,
		`forbidPaths("*.js")`, `onlyPaths("src/")`, `forbidAdded("x")`, `{ done: () => deny("it was asked") }`)

	// What a build and a test run leave breaks nothing.
	b.sh("mkdir vendor/__pycache__ old/__pycache__ data; for f in dist/app.js lib/app.js vendor/__pycache__/a.pyc vendor/c.pyc old/__pycache__/a.pyc old/run.log vendor/README data/a.local; do echo x >$f; done")
	b.wantState("")

	b.sh("echo y >vendor/a; rm vendor/b; touch vendor/psr/log/Logger.php old/settings.local web/data/a.local")
	b.wantState("old/settings.local is added; vendor/a is modified; vendor/b is deleted; vendor/psr/log/Logger.php is added; web/data/a.local is added")
}
