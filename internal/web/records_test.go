package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/report"
	"github.com/lapwing/lapwing/internal/text"
)

func TestOnlyTheBuiltinAgentsRecordsLoseWhatLooksLikeAKey(t *testing.T) {
	const address = "https://shop.example/orders?page_token=abc"
	r := newRig(t)
	r.start("r", r.flow("paging", calling(use("look", `{"url": "`+address+`"}`))))

	var log strings.Builder
	must(t, report.Log(t.Context(), r.runner.Engine, "r", false, func(e report.Entry) error {
		if e.Kind == engine.KindReceipt {
			log.Write(text.JSON(e))
		}
		return nil
	}))
	for _, shown := range []string{log.String(), r.expect(http.StatusOK, "GET", "/api/runs/r/calls", "")} {
		if !strings.Contains(shown, address) {
			t.Errorf("shown: %s", shown)
		}
	}
}
