package workspace

import (
	"testing"
)

const commitAll = "git init -q -b main; git add -A; git commit -qm first\n"

func TestUncommittedWorkSurvivesResetAndClean(t *testing.T) {
	b := newBed(t, `printf '.env\n.idea/\n' >.gitignore; echo one >a; `+commitAll+`
		echo two >a; echo KEY=1 >.env; chmod 600 .env; mkdir -p new/empty .idea
		echo x >new/b; echo y >.idea/c; ln -s a link`)
	want, before := b.disk(), b.snap()
	b.sh("git reset -q --hard; git clean -qfdx")
	equal(t, b.changed(before, b.snap()), "deleted (.env), deleted (.idea/c), modified a, deleted link, deleted new/b")

	equal(t, b.at(".").rewind(before).Changed, 5)
	equal(t, b.disk(), want)
	equal(t, b.snap().ID, before.ID)
}
