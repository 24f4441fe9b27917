package logging

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestLinesShareAWriteOnlyUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w writes
		logger, flush, err := New(&w, "info", "json")
		if err != nil {
			t.Fatal(err)
		}
		logger.Debug("hidden")
		for range 4 {
			logger.Info("line")
		}
		if len(w) != 1 {
			t.Fatalf("%d writes before the delay, want the first line alone", len(w))
		}
		time.Sleep(delay)
		synctest.Wait()
		logger.Info("last")
		flush()
		if len(w) != 3 || strings.Count(w[1], "\n") != 3 || !strings.Contains(w[2], `"msg":"last"`) {
			t.Errorf("got %q", w)
		}
	})
}
