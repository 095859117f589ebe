package engine

import "sync"

// A strikeOrder tells identical entries apart, where a person has struck out some of them. Each
// entry stands for a call of its own item and, within the item, for the next such call in order.
type strikeOrder struct {
	mu     sync.Mutex
	struck map[string][]bool // of each entry, by group. Only groups with a strike are here.
	met    map[string]int    // how many entries of the group calls have come to
}

// groupOf names the identical entries of one item.
func groupOf(key, item string) string { return key + item }

// strikesIn returns which entries of a list are struck out, for the groups that have any.
func strikesIn(q *request, struck []int) map[string][]bool {
	groups := map[string][]bool{}
	isStruck := map[int]bool{}
	for _, n := range struck {
		isStruck[n-1] = true
		groups[groupOf(q.keys[n-1], q.Effects[n-1].Item)] = nil
	}
	for i, key := range q.keys {
		group := groupOf(key, q.Effects[i].Item)
		if order, ok := groups[group]; ok {
			groups[group] = append(order, isStruck[i])
		}
	}
	return groups
}

func (o *strikeOrder) add(groups map[string][]bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for group, order := range groups {
		o.struck[group] = append(o.struck[group], order...)
	}
}

// group returns the group of a call's entry if that has a strike, and otherwise "".
func (o *strikeOrder) group(key, item string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if group := groupOf(key, item); o.struck[group] != nil {
		return group
	}
	return ""
}

// isNextStruck reports whether the group's next call is struck out. The last entry goes
// for all later calls too, or an item that tried again would take the entry of another.
func (o *strikeOrder) isNextStruck(group string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	order := o.struck[group]
	return order != nil && order[min(o.met[group], len(order)-1)]
}

// note takes in a record by which a call comes to an entry, or gives one back.
func (o *strikeOrder) note(r Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case r.Group == "":
	case r.Kind == KindReceipt && r.Code != CodeStruck:
		o.met[r.Group] = max(o.met[r.Group]-1, 0)
	default:
		o.met[r.Group]++
	}
}
