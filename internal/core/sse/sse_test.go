package sse

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEventsAreTheSameForAnyLineEndAndAnyPieces(t *testing.T) {
	const stream = "\ufeffdata: a\ndata:  b\n\n: comment\n\nevent: e\nid:7\ndata\n\ndata: open\n"
	want := []string{`"" "" "a\n b"`, `"e" "7" ""`}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll(stream, "\n", end)
		for size := 1; size <= len(text); size++ {
			var s Splitter
			var got []string
			var written []byte
			for piece := range slices.Chunk([]byte(text), size) {
				for lines := range s.Add(piece) {
					written = append(written, lines...)
					if e := Parse(lines); e.Data != nil {
						got = append(got, fmt.Sprintf("%q %q %q", e.Name, e.ID, e.Data))
					}
				}
			}
			if !slices.Equal(got, want) || string(written)+string(s.Pending) != text {
				t.Fatalf("%q in pieces of %d: got %s of %q, want %s", end, size, got, written, want)
			}
		}
	}
}
