package gemini

import "testing"

// A file that was not sealed with this machine's key gives nothing.
func FuzzUnseal(f *testing.F) {
	f.Add("000102030405060708090a0b:000102030405060708090a0b0c0d0e0f:7b7d")
	f.Add("::")
	f.Fuzz(func(t *testing.T, sealed string) {
		if plain := unseal(sealed); plain != nil {
			t.Errorf("got %q", plain)
		}
	})
}
