package engine

import "testing"

func TestASignatureCoversEachPartOfASubject(t *testing.T) {
	h := newHistory("r", nil)
	seen := map[string]bool{}
	for _, subject := range []*Subject{
		nil, {}, {From: "a"}, {To: "a"}, {Summary: "a"}, {Paths: []string{"a b"}}, {Paths: []string{"a", "b"}},
		{Calls: []QuotedCall{{Tool: "a"}}}, {Calls: []QuotedCall{{Args: "a"}}},
	} {
		signed := string(h.signed(&request{Request: Request{ID: "q1", Subject: subject}}, &Decision{Kind: Approve}))
		if seen[signed] {
			t.Errorf("a signature for another subject is good for %+v", subject)
		}
		seen[signed] = true
	}
}
