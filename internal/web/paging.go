package web

import (
	"net/http"
	"strconv"

	"github.com/lapwing/lapwing/internal/engine"
)

const (
	pageSize = 50
	maxPage  = 500
)

// A page is part of a list. Lists are oldest first, so that places hold as they grow.
type page[T any] struct {
	Total int `json:"total"`
	From  int `json:"from"`
	Items []T `json:"items"`
}

// paged shows the part of all that r asks for: by default, the last.
func paged[A, T any](r *http.Request, all []A, show func(A) (T, error)) (p page[T], err error) {
	limit, err := number("limit", r.FormValue("limit"), pageSize, maxPage)
	if err != nil {
		return p, err
	}
	p = page[T]{Total: len(all), Items: []T{}}
	if p.From, err = number("from", r.FormValue("from"), max(len(all)-limit, 0), 1<<31-1); err != nil {
		return p, err
	}
	for _, one := range all[min(p.From, len(all)):min(p.From+limit, len(all))] {
		item, err := show(one)
		if err != nil {
			return p, err
		}
		p.Items = append(p.Items, item)
	}
	return p, nil
}

func number(name, given string, otherwise, most int) (int, error) {
	if given == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(given)
	if err != nil || n < 0 || n > most {
		return 0, engine.Refuse("%s: %.40q is not a whole number from 0 to %d", name, given, most)
	}
	return n, nil
}
