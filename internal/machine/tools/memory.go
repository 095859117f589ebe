package tools

import (
	"context"

	"github.com/lapwing/lapwing/internal/machine/memory"
	"github.com/lapwing/lapwing/internal/text"
)

// RecallArgs hold the words to find notes by.
type RecallArgs struct {
	About string `json:"about"`
}

const notesRecalled = 8

func (k Kit) recall(_ context.Context, args RecallArgs) ([]memory.Note, error) {
	m, err := memory.Open(k.Home, k.Project)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return m.Search(args.About, notesRecalled)
}

// RememberArgs hold a note for later runs.
type RememberArgs struct {
	Note string `json:"note"`
}

func (k Kit) remember(_ context.Context, args RememberArgs) (Output, error) {
	m, err := memory.Open(k.Home, k.Project)
	if err != nil {
		return Output{}, err
	}
	defer m.Close()
	return Output{Text: "Kept."}, m.Keep(k.Run, text.StrikeKeys(k.Secrets.Clean(args.Note)))
}
