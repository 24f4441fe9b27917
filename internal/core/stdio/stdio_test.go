package stdio

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestReadTrimsLinesAndBoundsLongOnes(t *testing.T) {
	var got []string
	input := "\ufeffa\r\n\r\n" + strings.Repeat("x", 4*bufferBytes) + "\n b"
	err := Read(strings.NewReader(input), 10, func(line []byte) { got = append(got, string(line)) })
	if want := []string{"a", strings.Repeat("x", bufferBytes), "b"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.20q, %v", got, err)
	}
}

func TestACancelledRequestWritesNothing(t *testing.T) {
	var out strings.Builder
	var requests Requests
	var running sync.WaitGroup
	w, cancelled := NewWriter(&out), make(chan struct{})
	for _, id := range []string{`"1"`, `1`} {
		running.Add(1)
		requests.Go(t.Context(), []byte(id), func(ctx context.Context) {
			defer running.Done()
			<-cancelled
			_ = w.WriteLine(ctx, []byte("id "), []byte(id))
		})
	}
	requests.Cancel([]byte(`"\u0031"`))
	close(cancelled)
	running.Wait()
	if out.String() != "id 1\n" {
		t.Errorf("got %q", out.String())
	}
}
