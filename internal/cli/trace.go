package cli

import "github.com/lapwing/lapwing/internal/trace"

// trace sends the runs that this process drives to a collector, if one is configured.
func (a *app) trace() {
	a.closers = append(a.closers, trace.Attach(a.engine, func(err error) {
		a.console.say(warning, "Traces are not being sent: "+err.Error())
	}))
}
