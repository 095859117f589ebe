package cli

func (a *app) trace() {}
