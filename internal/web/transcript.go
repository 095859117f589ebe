package web

import (
	"net/http"

	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
)

func (s *Server) transcript(r *http.Request) (any, error) {
	n, err := number("lap", r.PathValue("n"), 0, 1<<31-1)
	if err != nil {
		return nil, err
	}
	id := r.PathValue("id")
	if _, err := s.runner.Journal.Record(id, 1); err != nil {
		return nil, err
	}
	return report.ReadTranscript(s.runner.Engine, id, n, r.FormValue("from"))
}

// latestLine returns the last thing that the agent of a step has said or done, on one line. It is nil for none.
func (s *Server) latestLine(id string, intent int64) (*report.TranscriptEntry, error) {
	latest, found, err := report.LatestEntry(s.runner.Engine, id, intent)
	if !found {
		return nil, err
	}
	latest.Text = text.OneLine(latest.Text, maxPreview)
	latest.Input = ""
	return &latest, err
}
