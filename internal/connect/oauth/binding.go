package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/engine"
)

// unnamedID stands for the ID of a login whose file has none. Whichever login replaces it has one.
const unnamedID = "unnamed"

// id is "" for no login.
func (l login) id() string {
	if l.AccessToken == "" {
		return ""
	}
	return cmp.Or(l.ID, unnamedID)
}

// LoginID tells the present login from any other, and is no secret. It is "" if there is none that can be used.
func (a *Account) LoginID() string {
	l, _ := a.read() // a call says what is wrong
	return l.id()
}

// JoinIDs returns the value of the variable that stands for some logins.
func JoinIDs(ids []string) string {
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	return strings.TrimSpace(strings.Join(distinct, " "))
}

// ErrOtherLogin means that the user has logged in since a call's run was taken up.
var ErrOtherLogin = errors.New("its login has changed, and may be to another account")

// readBound is read, but refuses any login other than the one that the run of a call is bound to.
func (a *Account) readBound(ctx context.Context) (login, error) {
	l, err := a.read()
	if err != nil {
		return login{}, err
	}
	variable := engine.LoginPrefix + a.service
	bound, known := engine.BoundValue(ctx, variable)
	switch {
	case !known, l.id() == "", slices.Contains(strings.Fields(bound), l.id()):
		return l, nil
	case bound == "":
		return login{}, fmt.Errorf("%w; if it is the right one, resume the run", ErrOtherLogin)
	}
	return login{}, fmt.Errorf("%w; if it is the right one, resume the run with `--accept-variable %s`", ErrOtherLogin, variable)
}
