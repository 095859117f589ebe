package sandbox

import "github.com/lapwing/lapwing/internal/sandbox/supervisor"

func (m landlock) hidesSockets() bool { return m.abi() >= supervisor.ABISockets }
