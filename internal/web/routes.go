package web

// runRoutes tell what one run did.
func (s *Server) runRoutes() map[string]route {
	return map[string]route{
		"GET /api/runs/{id}":                     s.onRun(skimmed, s.report),
		"GET /api/runs/{id}/overview":            s.onRun(skimmed, s.overview),
		"GET /api/runs/{id}/review":              s.onRun(skimmed, s.review),
		"GET /api/runs/{id}/changes":             s.onRun(skimmed, s.changes),
		"GET /api/runs/{id}/tasks":               s.onRun(skimmed, s.listTasks),
		"GET /api/runs/{id}/calls":               s.onRun(whole, s.calls),
		"GET /api/runs/{id}/effects":             s.onRun(whole, s.effects),
		"GET /api/runs/{id}/denials":             s.onRun(skimmed, s.denials),
		"GET /api/runs/{id}/history":             s.onRun(whole, s.history),
		"GET /api/runs/{id}/laps/{n}":            s.onRun(skimmed, s.lap),
		"GET /api/runs/{id}/laps/{n}/diff":       s.onRun(skimmed, s.diff),
		"GET /api/runs/{id}/laps/{n}/transcript": s.transcript,
		"GET /api/runs/{id}/laps/{n}/output":     s.onRun(skimmed, s.output),
		"GET /api/runs/{id}/children":            s.children,
		"GET /api/runs/{id}/records/{seq}":       s.record,
	}
}
