package plan

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/lapwing/lapwing/internal/machine/sandbox/supervisor"
	"github.com/lapwing/lapwing/internal/machine/script/child"
)

// killScripts kills this test's script, as the kernel does when memory runs out, and any that earlier tests left idle.
func killScripts(t *testing.T) {
	t.Helper()
	scripts, err := supervisor.Family(func(p supervisor.Process) bool {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
		return p.Parent == os.Getpid() && string(command) == child.Name+"\x00"
	})
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found the scripts %v: %v", scripts, err)
	}
	supervisor.SignalAll(scripts, syscall.SIGKILL)
}

func TestAPlanWhoseScriptIsKilledIsInterruptedAndGoesOn(t *testing.T) {
	p := newProject(t, "")
	id := create(p, `
		await sh("echo once >>began; until test -f go; do sleep 0.01; done");
		await files.write("ended", "yes");`)
	stopped := p.DriveInBackground(id, "interrupted")
	p.Await("began")
	killScripts(t)
	p.Write("go", "")
	<-stopped

	p.Drive(id, "succeeded/completed")
	p.Holds("began", "once\n")
	p.Holds("ended", "yes")
}
