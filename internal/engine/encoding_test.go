package engine

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

func TestEveryFieldOfARecordIsStoredAsItsTagSays(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	var full Record
	fields := reflect.ValueOf(&full).Elem()
	for i := range fields.NumField() {
		switch field := fields.Field(i); {
		case fields.Type().Field(i).Tag.Get("json") == "-":
		case field.Kind() == reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case field.Type() == reflect.TypeFor[Budget]():
			full.Budget = limit(Steps, 3)
		default:
			for field.IsZero() || (field.Kind() == reflect.Map || field.Kind() == reflect.Slice) && field.Len() == 0 {
				value, _ := quick.Value(field.Type(), random)
				field.Set(value)
			}
		}
	}
	for _, r := range []Record{{}, full, {Call: "\"\\\x00\n<\xff\u2028"}} {
		stored, err := encode([]Record{r})
		must(t, err)
		got, err := Decode(stored[0])
		must(t, err)
		byTags, err := json.Marshal(r)
		must(t, err)
		var want Record
		must(t, json.Unmarshal(byTags, &want))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("stored\n%s\nwhere the tags give\n%s", stored[0].Body, byTags)
		}
	}
}

func FuzzPayloadIsWhatMarshalWrites(f *testing.F) {
	for _, seed := range []string{` { "a" : "<\u003c\/é" , "a" : 1.0e+3 } `, "\"\u2028\xff\\ud800\"", "", "{", "1 2"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		got, err := payload(json.RawMessage(raw))
		want, wantErr := json.Marshal(json.RawMessage(raw))
		if (err == nil) != (wantErr == nil) || err == nil && string(got) != string(want) {
			t.Errorf("got %q and %v, want %q and %v", got, err, want, wantErr)
		}
	})
}
