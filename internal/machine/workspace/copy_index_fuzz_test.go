package workspace

import "testing"

// Any bytes are refused as a copy's index, or are one that reads the same once it is saved.
func FuzzCopyIndex(f *testing.F) {
	root := item{children: make([]item, 2)}
	root.children[0].name = "a"
	f.Add(root.encode(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var read, again item
		if _, ok := read.decode(string(data)); !ok {
			return
		}
		saved := string(read.encode(nil))
		if rest, ok := again.decode(saved); !ok || rest != "" || string(again.encode(nil)) != saved {
			t.Errorf("%+v, and then %+v", read, again)
		}
	})
}
