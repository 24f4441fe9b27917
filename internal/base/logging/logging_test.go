package logging

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writes chan string

func (w writes) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestLinesShareAWriteOnlyUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := make(writes, 9)
		logger, flush, err := New(w, "info", "json")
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
		got := []string{<-w, <-w, <-w}
		if strings.Count(got[1], "\n") != 3 || !strings.Contains(got[2], `"msg":"last"`) {
			t.Errorf("got %q", got)
		}
	})
}
