package service

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	// plainDepth bounds how often a byte is read, which is once for each level that it lies in.
	plainDepth = 16
	// plainRequired is how many required fields one word can keep track of.
	plainRequired = 64
)

// plainlyFits reports that a result has no differences, without decoding it, which is the dearest
// part of a plan's call. False says nothing: it gives up wherever a comparison would have to choose.
func (s *shape) plainlyFits(result json.RawMessage) bool {
	return s == nil || s.fitsWithin(gjson.ParseBytes(result), plainDepth)
}

func (s *shape) fitsWithin(value gjson.Result, depth int) bool {
	if s == nil {
		return true
	}
	sample := sampleOfKind(value)
	all := s.variants()
	admits := func(v variant) bool { return v.admits(sample) }
	first := slices.IndexFunc(all, admits)
	switch {
	case first < 0:
		return false
	case value.Type != gjson.JSON:
		return true
	case depth == 0 || slices.ContainsFunc(all[first+1:], admits):
		return false
	case value.IsArray():
		return all[first].itemsFit(value, depth-1)
	}
	return all[first].fieldsFit(value, depth-1)
}

func (v *variant) itemsFit(array gjson.Result, depth int) bool {
	fits := true
	index := 0
	array.ForEach(func(_, item gjson.Result) bool {
		fits = v.item(index).fitsWithin(item, depth)
		index++
		return fits
	})
	return fits
}

func (v *variant) fieldsFit(fields gjson.Result, depth int) bool {
	if len(v.required) >= plainRequired {
		return false
	}
	fits := true
	missing := uint64(1)<<len(v.required) - 1
	fields.ForEach(func(name, field gjson.Result) bool {
		if i := slices.Index(v.required, name.Str); i >= 0 {
			missing &^= 1 << i
		}
		plainName := utf8.ValidString(name.Raw) && !strings.Contains(name.Raw, `\`) // decoders differ on others
		fits = plainName && v.field(name.Str).fitsWithin(field, depth)
		return fits
	})
	return fits && missing == 0
}

// sampleOfKind returns a value for which kindOf gives the type of this one.
func sampleOfKind(value gjson.Result) any {
	switch {
	case value.Type == gjson.Null:
		return nil
	case value.Type == gjson.String:
		return ""
	case value.Type == gjson.Number:
		return json.Number("0")
	case value.IsBool():
		return false
	case value.IsArray():
		return []any(nil)
	}
	return object(nil)
}
