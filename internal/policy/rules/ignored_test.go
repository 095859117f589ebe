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

func TestANamedPathIsNoByproduct(t *testing.T) {
	const project = `printf 'Pods/\ndeps/\nbower_components/\ngenerated/\ntmp/\ndist/\n*.log\n' >.gitignore`
	b := newFixture(t, project, `forbidPaths(["Pods/", "deps", "bower_components", "generated", "tmp/prod.db", "dist/", "audit.log"])`)

	b.sh("mkdir -p Pods deps bower_components/x/dist generated/cache tmp dist; touch deps/a.pyc generated/cache/a tmp/other dist/app.js")
	b.wantState("")

	b.sh("touch Pods/a.m deps/a.so bower_components/x/dist/x.js generated/api.ts tmp/prod.db dist/users.sqlite audit.log")
	b.wantState("Pods/a.m is added; audit.log is added; bower_components/x/dist/x.js is added; deps/a.so is added; " +
		"dist/users.sqlite is added; generated/api.ts is added; tmp/prod.db is added")
}
