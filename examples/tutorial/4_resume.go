package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/lapwing/lapwing"
)

// A tool is how a step reaches the world. These two only print that they did.

var fetch = lapwing.Tool[string, []Account]{
	Name: "fetch", Class: lapwing.Read,
	Do: func(_ context.Context, _, month string) ([]Account, error) {
		fmt.Println("(fetching the accounts of " + month + ")")
		return accounts, nil
	},
}

var mail = lapwing.Tool[string, struct{}]{
	Name: "mail",
	Do: func(context.Context, string, string) (struct{}, error) {
		fmt.Println("(mailing the report)")
		return struct{}{}, nil
	},
}

// mailed is the report with tools. It calls then once the mail has gone.
func mailed(then func() error) lapwing.Graph[Churn] {
	graph := churn()
	graph.Name = "mailed-churn"
	graph.Uses = []lapwing.Callable{fetch, mail} // the actor's authority: it can call nothing else
	graph.Steps[0].Do = func(r *lapwing.Run, s *Churn) (err error) {
		s.Accounts, err = fetch.Call(r, "May")
		s.Phase = "compute"
		return err
	}
	graph.Steps[3].Do = func(r *lapwing.Run, s *Churn) error {
		if err := report(r, s); err != nil {
			return err
		}
		if _, err := mail.Call(r, s.Report); err != nil {
			return err
		}
		return then()
	}
	return graph
}

// chapterCrash kills this process in the middle of the last step.
func chapterCrash(ctx context.Context, id string) error {
	crash := func() error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }
	return show(mailed(crash).Run(ctx, Churn{}, lapwing.Options{ID: id}))
}

// chapterResume finishes that run. Nothing is fetched or mailed again.
func chapterResume(ctx context.Context, id string) error {
	return show(mailed(func() error { return nil }).Resume(ctx, lapwing.Options{ID: id}))
}
